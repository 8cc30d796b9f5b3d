#include "node/disposal.h"

#include <pthread.h>

#include "os/os.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL void *disposed;

void *const *disposal_hold(void) {
  pthread_mutex_lock(&lock);
  return &disposed;
}

void disposal_allow(void) {
  pthread_mutex_unlock(&lock);
}

void disposal_note(void *isolate) {
  disposal_hold();
  disposed = isolate;
  disposal_allow();
}

void disposal_reset(void) {
  pthread_mutex_init(&lock, NULL);
}
