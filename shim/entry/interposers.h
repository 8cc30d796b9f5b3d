// Each function of the interpose_* files, for a shim that is loaded too late to stand in front.
#pragma once

struct interposer {
  const char *name;
  void *_Atomic *next;
};

struct interposer_list {
  const struct interposer *each; // ends with an empty entry
  struct interposer_list *next;
};

// Complete once the shim is loaded.
extern struct interposer_list *interposer_lists;
