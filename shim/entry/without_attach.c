// Takes the place of attach/ where there is no `uvscope attach`: on macOS and with musl. Every
// recording there begins with its process, so no thread needs a stand-in or a live patch.
#include <errno.h>

#include "attach/door.h"
#include "attach/isolates.h"
#include "attach/live_patch.h"
#include "attach/stand_in.h"
#include "attach/whereabouts.h"
#include "entry/redirect.h"
#include "output/options.h"
#include "output/session.h"
#include "signatures.h"

void door_serve(void) {
  warn(NOT_RECORDING "this build cannot be attached to later. Unset UVSCOPE_START.");
  session_give_up();
}

bool door_has_closed(void) {
  return false;
}

void isolates_load(void) {}

void isolates_note_disposal(void *isolate) {
  (void)isolate;
}

int live_patch_write(const struct entry_patch *entries, size_t count) {
  (void)entries, (void)count;
  return -ENOSYS;
}

void stand_ins_open(void) {}

uint64_t stand_ins_look(void) {
  return UINT64_MAX;
}

void stand_in_hand_over(struct thread *thread) {
  (void)thread;
}

void stand_in_finish(struct thread *thread) {
  (void)thread;
}

void whereabouts_load(const struct image *libuv) {
  (void)libuv;
}

void redirect_add(struct interposer_list *list) {
  (void)list;
}

bool redirect_imports(const struct image *libuv) {
  (void)libuv;
  return false;
}
