#include "launch/signal_notes.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

static int notes;
static enum signal_reach own_reach;

sigset_t signal_notes_set(void) {
  static const int left[] = {SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU,
                             SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};
  sigset_t set;
  sigfillset(&set);
  for (size_t i = 0; i < sizeof left / sizeof *left; i++)
    sigdelset(&set, left[i]);
  return set;
}

// The pipe never blocks. It is full only after 20,000 signals that nobody has read.
static void write_note(int number, bool is_from_kernel) {
  int saved = errno;
  struct signal_note note = {(uint8_t)number, (uint8_t)own_reach, is_from_kernel};
  if (write(notes, &note, sizeof note) < 0)
    errno = saved;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  (void)context;
#ifdef SI_KERNEL
  write_note(number, info->si_code == SI_KERNEL);
#else
  write_note(number, info->si_pid == 0);
#endif
}

void signal_notes_start(int pipe, enum signal_reach reach) {
  notes = pipe;
  own_reach = reach;
  struct sigaction action = {.sa_sigaction = on_signal,
                             .sa_mask = signal_notes_set(),
                             .sa_flags = SA_SIGINFO | SA_RESTART};
  for (int number = 1; number < NSIG; number++)
    if (sigismember(&action.sa_mask, number) == 1)
      sigaction(number, &action, NULL);
  sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void signal_notes_answer(void) {
  write_note(0, false);
}
