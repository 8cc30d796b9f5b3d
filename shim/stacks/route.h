// Turns a request's path into a route that identifies nobody. docs/requests.md has the rules.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { ROUTE_SIZE = 192, ROUTE_MAX_PATH = 512, ROUTE_MAX_PARAMETERS = 8 };

// What a framework has matched in the part of a path under which a router is mounted.
struct route_parameters {
  bool is_complete; // so the other segments of that part are the program's own words
  bool has_unknown; // so any segment but the first may be one
  size_t count;
  struct {
    char name[32];
    char value[48];
  } each[ROUTE_MAX_PARAMETERS];
};

// Leaves only the path of a request's target: no scheme, host, query or fragment.
void route_keep_path(char *target);

// How much of the path comes before the part that the pattern matches. -1 if there is no telling.
int route_prefix_length(const char *path, const char *pattern);

// The path, with `:id` for each segment in doubt, and then the pattern, which may be "".
void route_write(const char *path, const struct route_parameters *parameters, const char *pattern,
                 char out[ROUTE_SIZE]);
