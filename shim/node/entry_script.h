// The script that Node was asked to run: the only argument that a trace may hold.
#pragma once

// Its real path, or "" if there is none, as with `node -e`. For the thread that starts recording.
const char *entry_script(void);
