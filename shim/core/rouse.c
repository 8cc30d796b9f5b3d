#include "core/rouse.h"

#include "os/os.h"

_Atomic bool helper_is_parked;

void unpark_helper(void) {
  if (atomic_exchange(&helper_is_parked, false))
    os_end_sleep();
}
