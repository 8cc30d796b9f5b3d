// dyld sends every other module's calls of a function to the hook that this section pairs it with.
// The shim's own calls still reach the function, and no hook is exported.
#pragma once

#define EXPORT static
#define HOOK(name) hook_##name
#define NEXT(name) name

#define DECLARE_HOOK(name) static __typeof__(name) HOOK(name);
INTERPOSED(DECLARE_HOOK)

#define PAIR(name) {(void (*)(void))HOOK(name), (void (*)(void))name},
__attribute__((used, section("__DATA,__interpose"))) static const struct {
  void (*hook)(void);
  void (*original)(void);
} pairs[] = {INTERPOSED(PAIR)};

// Hooks are in force while libSystem starts, before dyld has set up thread-local variables.
static volatile _Bool hooks_are_ready;
#define HOOKS_ARE_READY hooks_are_ready

__attribute__((constructor(101))) static void open_hooks(void) {
  hooks_are_ready = 1;
}
