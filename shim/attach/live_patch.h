// Writes entry patches while the host's threads run, and stops none of them.
#pragma once

#include "patch/arch.h"

// A patch_writer. Returns -EBUSY, with the code as it was, if no safe moment came, and
// -ENOSYS if the system will not help to find one.
int live_patch_write(const struct entry_patch *entries, size_t count);

// The longest that entries were barred at a time since the last call, in nanoseconds.
uint64_t live_patch_take_pause(void);
