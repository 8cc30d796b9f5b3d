#include "os/os.h"

const struct os_gap os_gaps[] = {{0, NULL}};
