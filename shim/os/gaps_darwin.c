#include "os/os.h"

const struct os_gap os_gaps[] = {
    {GAP_RUN_QUEUE, "macOS does not tell how long a thread waited for a CPU or was stopped, so "
                    "samples alone tell that from sleep; record on Linux to measure it"},
    {GAP_SPIN,
     "macOS does not tell whether a thread moves data, so a loop that turns to no purpose "
     "shows only as busy; record on Linux to have it named"},
    {0, NULL}};
