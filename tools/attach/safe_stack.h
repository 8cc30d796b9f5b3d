// Whether a stopped thread may be holding one of the C library's locks, judged by its stack.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whose code a frame is in.
enum module_kind {
  MODULE_OTHER,
  MODULE_LIBC,
  MODULE_VDSO,
  MODULE_LOADER,
  MODULE_ALLOCATOR, // a library that replaces malloc
  MODULE_PROGRAM_WITH_ALLOCATOR,
};

enum thread_position { POSITION_RUNNING, POSITION_WAITING, POSITION_POLLING };

// `frames` are innermost first. True if the thread may call pthread_create from there.
bool stack_is_safe(const enum module_kind *frames, size_t depth, enum thread_position position);
