// For the files that stand in front of libc. Such a file defines INTERPOSED(X) to list its
// functions, and then includes this. It writes each hook as `EXPORT type HOOK(name)(...)`, and
// calls on through NEXT(name). Until HOOKS_ARE_READY, a hook must keep off thread-local variables.
#pragma once

#ifdef __APPLE__
#include "entry/interpose_darwin.h"
#else
#include "entry/interpose_linux.h"
#endif
