// An imaginary server that stalls three times a second, written through the real writer with a
// driven clock. It has the events, and the depth and variety of stacks, of a real one.
#pragma once

#include "ctf_writer.h"

#define SERVER_EPOCH INT64_C(1798761600000000000) // 2027-01-01, when its monotonic clock read 0
#define SERVER_MINUTE UINT64_C(60000000000)

enum { SERVER_CULPRITS = 5, SERVER_PERIODS = 300, SERVER_STACKS = 4000, SERVER_FRAMES = 600 };

extern const char *const server_culprits[SERVER_CULPRITS];
extern const char *const server_routes[SERVER_CULPRITS];

struct server_truth {
  double stalls[SERVER_CULPRITS], stall_time[SERVER_CULPRITS];
  double lengths[SERVER_PERIODS]; // of the stalls, by period
  double longest, busy, jobs, longest_wait;
  unsigned longest_culprit;
};

struct stalling_server {
  struct ctf_writer writer;
  uint64_t seed, now, cpu;
  uint64_t stalls; // so far
  uint32_t first_number;
  bool is_written[SERVER_FRAMES + SERVER_STACKS];
  struct server_truth minute; // the latest
};

// It starts at the end of the clock's first minute. Free the result.
struct stalling_server *server_begin(const char *folder, uint32_t pid, uint64_t cap);
void server_add_period(struct stalling_server *server);
void server_add_minute(struct stalling_server *server);
void server_end(struct stalling_server *server);
