// How libuv's polling is recognized on this system.
#pragma once

// libuv is known by how many events it asks for.
enum { LIBUV_EVENT_CAPACITY = 1024 };

// Functions that every build of libuv imports. The file that hooks them defines this.
extern const struct poller { const char *create, *wait, *also_imported; } poller;
