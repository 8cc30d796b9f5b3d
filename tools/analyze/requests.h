// What some time was spent for: HTTP requests by route, or else what set the code off.
#pragma once

#include <stdbool.h>

#include "base/containers.h"

// Interned, so equal ones have one address.
struct request {
  const char *method, *route; // NULL for a trigger, which is no request
  const char *name;           // "POST /orders/:id", or "timer"
};

// With no method it is the trigger, and with neither NULL. Those past a limit are taken as one.
const struct request *request_intern(const char *method, const char *route, const char *trigger);

struct request_time {
  const struct request *request; // NULL for time of which neither is known
  double time;
  double count;
  double share; // only once ranked
};

// Of request_time, in no order.
GArray *requests_new(void);
void requests_add(GArray *requests, const struct request *request, double time, double count);
void requests_merge(GArray *into, const GArray *from);
double requests_time(const GArray *requests);

enum request_sort { OF_REQUESTS, OF_TRIGGERS };

// A new array of one sort, largest first, with their shares of all the time.
GArray *requests_ranked(const GArray *requests, enum request_sort sort);
// The one that has most of the time, and three quarters of that of its sort; or NULL.
const struct request *requests_main(const GArray *requests, enum request_sort sort);

// Turns the samples of one stall, each counted once, into its shares. What has only a stray sample
// gives way to what has the stall, and requests that have only its lesser part are dropped.
void requests_settle(GArray *requests);
