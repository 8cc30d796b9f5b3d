// `check --load`: waits for a server to listen, runs the load against it, and stops it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum load_outcome {
  LOAD_SERVER_ENDED, // before it was stopped
  LOAD_NEVER_LISTENED,
  LOAD_NOT_STARTED,
  LOAD_FAILED,
  LOAD_MADE_NO_CONNECTION,
  LOAD_DONE,
};

struct load_port {
  unsigned number;
  bool is_loaded;
};

enum { LOAD_PORTS_MAX = 64 };

struct load {
  const char *command;
  double patience; // for the server to listen
  unsigned port;   // to wait for; or 0, and then the first that it listens on
  // Known after load_finish().
  enum load_outcome outcome;
  int wait_status;
  int64_t begin, end;                     // wall time; 0 if the load never ran
  int64_t watched_until;                  // for work that the server put off
  struct load_port ports[LOAD_PORTS_MAX]; // all that it came to listen on
  unsigned port_count;
  // The rest is for load.c.
  pid_t server;
  GThread *thread;
  int server_has_ended;
};

// Call it with signals blocked, as the thread that it starts must take none.
void load_start(pid_t server, void *load);
// For when the server has ended.
void load_finish(struct load *load);
