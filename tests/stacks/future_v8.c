// Makes a C program pass for a Node with a V8 that no table describes.
#include <stddef.h>

const char *version(void) __asm__("_ZN2v82V810GetVersionEv");
void *current_isolate(void) __asm__("_ZN2v87Isolate13TryGetCurrentEv");
void *event_loop(void) __asm__("_ZN4node19GetCurrentEventLoopEPN2v87IsolateE");

const char *version(void) {
  return "99.1.0";
}

void *current_isolate(void) {
  static char isolate;
  return &isolate;
}

void *event_loop(void) {
  return NULL;
}
