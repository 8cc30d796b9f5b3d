// What the other files for macOS need beyond os.h.
#pragma once

#include <mach/mach.h>

#include "os/os.h"

// The Mach port of a thread that has called os_thread_id().
thread_t os_thread_port(pid_t tid);
