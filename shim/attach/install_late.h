// Gets the shim into the libuv of a process that is running.
#pragma once

// On the helper, before each recording on demand. Returns why there can be none, or NULL.
const char *install_late(void);
