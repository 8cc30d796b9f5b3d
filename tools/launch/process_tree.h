// A process that we started and its descendants, as Linux's /proc shows them.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct tree_member {
  pid_t pid, parent;
  guint64 born; // tells it from a later process with its number
  char state;
};

bool process_tree_is_readable(void);

// Of tree_member, parents first.
GArray *process_tree(pid_t root);

// Signals those that still live, and says whether any did. Signal 0 only asks.
bool process_tree_signal(const GArray *tree, int number);

// Whether any main thread runs, or sleeps on a lock or a disk.
bool process_tree_is_busy(const GArray *tree);

// Of unsigned: the TCP ports that they listen on, in the order in which they were opened.
GArray *process_tree_ports(const GArray *tree);

// A set of numbers, one for each connection to these ports that is open, or was lately.
GHashTable *ports_connections(const GArray *ports);
