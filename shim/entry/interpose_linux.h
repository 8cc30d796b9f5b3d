// A hook has its function's own name, and these are all that the shim exports.
#pragma once

#include <dlfcn.h>

#include "entry/interposers.h"

#define EXPORT __attribute__((visibility("default")))

#define HOOK(name) name
#define HOOKS_ARE_READY 1

#define DECLARE_NEXT(name) static __typeof__(name) *_Atomic next_##name;
INTERPOSED(DECLARE_NEXT)

#define LIST_INTERPOSER(name) {#name, (void *_Atomic *)&next_##name},
__attribute__((constructor(101))) static void list_interposers(void) {
  static const struct interposer each[] = {INTERPOSED(LIST_INTERPOSER){0}};
  static struct interposer_list list = {.each = each};
  list.next = interposer_lists;
  interposer_lists = &list;
}

// At load, since several hooks may be called where dlsym may not.
__attribute__((constructor(101))) static void resolve(void) {
#define RESOLVE_NEXT(name) next_##name = dlsym(RTLD_NEXT, #name);
  INTERPOSED(RESOLVE_NEXT)
}

// Another library's constructor may call a hook before ours has run.
#define NEXT(name) (__builtin_expect(!next_##name, 0) ? (resolve(), next_##name) : next_##name)
