#include "os/os.h"

const struct os_gap os_gaps[] = {
    {GAP_SLEEPING_STACKS,
     "a wait inside musl has its system call but may have no caller, because "
     "musl is built without unwind tables; record a build for glibc to see it"},
    {0, NULL}};
