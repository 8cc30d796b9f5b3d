// System Integrity Protection drops DYLD_* variables as /bin/sh or /usr/bin/env starts, and so for
// `npm start` and every `#!/usr/bin/env node`. It leaves PATH alone.
#pragma once

#include <stdbool.h>

// Makes `folder`, with a `node` in it that sets `variable` to its value in `*environment` and runs
// `node`, and puts the folder first on that environment's PATH. False after a message.
bool node_launcher_install(char ***environment, const char *variable, const char *node,
                           const char *folder);
