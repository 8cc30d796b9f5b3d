// Each verb registers itself, so a build for a system that lacks one just leaves its file out.
#pragma once

#include "base/cli.h"

// `rank` orders the verbs in help.
void verb_register(const struct verb *verb, int rank);

// In order of rank.
const GPtrArray *verbs_all(void);

#define VERB(name, rank)                                                                           \
  static const struct verb name##_verb;                                                            \
  __attribute__((constructor)) static void register_##name(void) {                                 \
    verb_register(&name##_verb, rank);                                                             \
  }                                                                                                \
  static const struct verb name##_verb
