#include "launch/signal_relay.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/signal_notes.h"
#include "launch/witness.h"

enum {
  GRACE_MS = 100,     // for a sender to get from one process to the next
  SPACING_MS = 5,     // for the command to take a signal, which would merge with a second one
  PATIENCE_MS = 1000, // for a witness to get a CPU
  LONGEST_NAP_MS = 1000,
};

struct held_signal {
  struct signal_note note;
  gint64 time;
};

struct relay {
  pid_t child;
  char *const *command;
  int notes[2];
  struct witness inside;
  struct witness outside;
  bool child_has_left;
  GQueue held;
  gint64 seen[REACH_OUTSIDE + 1][NSIG]; // when each last got there
  gint64 last_sent;
};

static gint64 now_ms(void) {
  return g_get_monotonic_time() / 1000;
}

static void set_blocked(bool is_blocked) {
  sigset_t signals = signal_notes_set();
  sigprocmask(is_blocked ? SIG_BLOCK : SIG_UNBLOCK, &signals, NULL);
}

static bool child_is_in_group(const struct relay *relay) {
  return getpgid(relay->child) == getpgrp();
}

// The terminal signals its whole foreground group, but a hang-up goes to the session's leader.
static bool is_from_terminal(struct signal_note note) {
  return note.is_from_kernel &&
         (note.number == SIGINT || note.number == SIGQUIT || note.number == SIGWINCH ||
          (note.number == SIGHUP && getsid(0) != getpid()));
}

static void take_note(struct relay *relay, struct signal_note note, gint64 now) {
  if (note.number == 0)
    (note.reach == REACH_GROUP ? &relay->inside : &relay->outside)->unanswered--;
  if (note.number == 0 || note.number == SIGCHLD)
    return;
  if (!relay->inside.pid && is_from_terminal(note))
    note.reach = REACH_GROUP;
  relay->seen[note.reach][note.number] = now;
  if (note.reach == REACH_US || (note.reach == REACH_GROUP && !child_is_in_group(relay)))
    g_queue_push_tail(&relay->held,
                      g_memdup2(&(struct held_signal){note, now}, sizeof(struct held_signal)));
}

static void await_notes(struct relay *relay, gint64 until) {
  poll(&(struct pollfd){relay->notes[0], POLLIN, 0}, 1, (int)MAX(0, until - now_ms()));
  gint64 now = now_ms();
  for (struct signal_note note; read(relay->notes[0], &note, sizeof note) == sizeof note;)
    take_note(relay, note, now);
  witness_check(&relay->inside);
  witness_check(&relay->outside);
}

// On a busy machine a witness may hold a signal that it has not run to note yet.
static void hear_witnesses(struct relay *relay) {
  witness_ask(&relay->inside);
  witness_ask(&relay->outside);
  gint64 until = now_ms() + PATIENCE_MS;
  while ((relay->inside.unanswered > 0 || relay->outside.unanswered > 0) && now_ms() < until)
    await_notes(relay, until);
}

// Then the wider one stands for it: it reached the command, or is itself held.
static bool had_wider_reach(const struct relay *relay, const struct held_signal *held) {
  for (int reach = held->note.reach + 1; reach <= REACH_OUTSIDE; reach++) {
    gint64 seen = relay->seen[reach][held->note.number];
    if (seen && seen >= held->time - GRACE_MS)
      return true;
  }
  return false;
}

// A flood is not spaced out, or it would fall behind without end.
static gint64 next_due(struct relay *relay) {
  const struct held_signal *held = g_queue_peek_head(&relay->held);
  if (!held)
    return G_MAXINT64;
  gint64 due = held->time + GRACE_MS;
  return CLAMP(relay->last_sent + SPACING_MS, due, due + GRACE_MS);
}

static void settle_oldest(struct relay *relay) {
  g_autofree struct held_signal *held = g_queue_pop_head(&relay->held);
  hear_witnesses(relay);
  if (had_wider_reach(relay, held))
    return;
  kill(relay->child, held->note.number);
  relay->last_sent = now_ms();
}

static void follow_child(struct relay *relay) {
  if (relay->child_has_left || child_is_in_group(relay))
    return;
  relay->child_has_left = true;
  set_blocked(true);
  relay->outside = witness_start(relay->command, relay->notes[1], true);
  set_blocked(false);
}

// Nothing tells us when the child leaves the group. Most that do so do it early.
static int relay_until_exit(struct relay *relay) {
  gint64 start = now_ms();
  int status = -1;
  while (waitpid(relay->child, &status, WNOHANG) == 0) {
    follow_child(relay);
    gint64 now = now_ms();
    gint64 nap = CLAMP((now - start) / 4, SPACING_MS, LONGEST_NAP_MS);
    await_notes(relay, MIN(next_due(relay), now + nap));
    if (next_due(relay) <= now_ms())
      settle_oldest(relay);
  }
  return status;
}

int signal_relay_until_exit(pid_t child, char *const *command, int gate) {
  struct relay relay = {.child = child, .command = command, .notes = {-1, -1}};
  if (g_unix_open_pipe(relay.notes, FD_CLOEXEC, NULL)) {
    g_unix_set_fd_nonblocking(relay.notes[0], true, NULL);
    g_unix_set_fd_nonblocking(relay.notes[1], true, NULL);
    relay.inside = witness_start(command, relay.notes[1], false);
  }
  signal_notes_start(relay.notes[1], REACH_US);
  close(gate);
  int status = relay_until_exit(&relay);
  set_blocked(true);
  witness_end(&relay.inside);
  witness_end(&relay.outside);
  g_queue_clear_full(&relay.held, g_free);
  close(relay.notes[0]);
  close(relay.notes[1]);
  return status;
}
