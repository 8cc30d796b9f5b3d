// What Linux tells about a thread of this process without disturbing it. For the helper.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum thread_activity {
  THREAD_RUNNABLE,
  THREAD_ASLEEP,
  THREAD_HIDDEN,   // its file may not be read
  THREAD_UNLISTED, // no thread of the process has that file
  THREAD_UNKNOWN,
};

struct thread_sleep {
  long call; // -1 in a page fault
  uintptr_t arguments[6];
  uintptr_t sp;
  uintptr_t pc;
};

// Fills `sleep` for a thread that is asleep.
enum thread_activity proc_thread_activity(pid_t tid, struct thread_sleep *sleep);

// As ps shows it, or 0 if the thread is gone. Any user may read it.
char proc_thread_state(pid_t tid);

// True if what proc_thread_activity() tells is about an emulator, and not about this program.
bool proc_thread_is_emulated(void);

bool proc_thread_blocks_signal(pid_t tid, int signo);

// The program that a child runs; for a shell, the command that it waits for. With `child` 0 it is
// the thread's newest child, if that started no more than `max_age_ns` ago. "" if unknown.
void proc_thread_child_program(pid_t tid, pid_t child, uint64_t max_age_ns, char *out,
                               size_t capacity);
