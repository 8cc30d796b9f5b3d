// uvscope.ini: the options of `check`, one to a line.
#pragma once

#include "summary/gate/budget.h"

// False after a message that names the line.
bool budget_file_read(struct budget *budget, const char *path);
