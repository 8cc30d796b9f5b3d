// A thread's state at one instant, copied so that it can be decoded while the thread runs on.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "stacks/cpu.h"
#include "stacks/gc_log.h"
#include "stacks/v8_isolate.h"

enum { CAPTURE_STACK_SIZE = 256 * 1024, CAPTURE_SUBJECT_SIZE = 1024 };

struct capture {
  uint64_t time;
  struct gc_epoch gc;
  struct v8_isolate isolate;
  struct v8_job job;
  const char *pool_job;       // the kind of the job whose callback runs, or NULL
  struct registers registers; // none is known if the thread could not be looked at
  const char *call;           // NULL unless asleep
  char subject[CAPTURE_SUBJECT_SIZE];
  size_t stack_size;
  uint8_t
      stack[CAPTURE_STACK_SIZE]; // from the stack pointer up; touched only as deep as the stack is
};
