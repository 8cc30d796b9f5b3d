// Takes blocked signals on a child's behalf. One file per system implements it.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

// Gives SIGCHLD a disposition under which it can be awaited.
void child_signals_expect_exit(struct sigaction *previous);

// Returns the signal's number, or -1. The terminal signals the whole foreground group, and so has
// reached the child already.
int child_signals_await(const sigset_t *signals, pid_t child, bool *child_has_it);

void child_signals_discard(const sigset_t *signals);
