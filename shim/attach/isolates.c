#include "attach/isolates.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "attach/other_threads.h"
#include "node/disposal.h"
#include "node/hooks.h"
#include "os/image.h"
#include "os/os.h"
#include "stacks/v8_api.h"

enum { CONTROL_BLOCK_WORDS = 256 };

static void *const *own_slot; // where the helper's current isolate would be

static char marker;

// Node 18 keeps the isolate under a pthread key, whose value lies in the control block.
static void *const *slot_by_key(pthread_key_t key) {
  void *words[CONTROL_BLOCK_WORDS];
  pthread_setspecific(key, &marker);
  size_t count = os_read_memory(pthread_self(), (void *)words, sizeof words) / sizeof *words;
  pthread_setspecific(key, NULL);
  for (size_t i = 0; i < count; i++)
    if (words[i] == &marker)
      return (void *const *)pthread_self() + i;
  return NULL;
}

// Later versions have a thread-local variable, with no exported name. The helper has no other use
// for its own copies of V8's, so it can try each.
static int find_slot_in_tls(struct dl_phdr_info *module, size_t size, void *v8) {
  (void)size;
  for (size_t i = 0; module->dlpi_addr == ((struct image *)v8)->bias && i < module->dlpi_phnum;
       i++) {
    void *volatile *words = module->dlpi_phdr[i].p_type == PT_TLS ? module->dlpi_tls_data : NULL;
    for (size_t j = 0; words && !own_slot && j < module->dlpi_phdr[i].p_memsz / sizeof *words;
         j++) {
      void *kept = words[j];
      words[j] = &marker;
      if (v8_current_isolate() == &marker)
        own_slot = (void *const *)&words[j];
      words[j] = kept;
    }
  }
  return own_slot != NULL;
}

void isolates_load(void) {
  const int *key = dlsym(RTLD_DEFAULT, "_ZN2v88internal7Isolate12isolate_key_E");
  struct image v8;
  if (!v8_api_load() || !image_holding((uintptr_t)dlsym(RTLD_DEFAULT, V8_REQUEST_INTERRUPT), &v8))
    return;
  os_at_fork(NULL, NULL, disposal_reset);
  v8_current_isolate(); // so that the loader lists this thread's copy of a library's variables
  if (key && *key)
    own_slot = slot_by_key(*key);
  else
    dl_iterate_phdr(find_slot_in_tls, &v8);
}

void *isolates_hold(uintptr_t control_block, bool is_main_thread) {
  void *const *disposed = disposal_hold();
  if (!own_slot || !control_block || !(is_main_thread || node_is_hooked()))
    return NULL;
  void *isolate = other_thread_word(control_block, (const void *)own_slot);
  return isolate == other_thread_word(control_block, (const void *)disposed) ? NULL : isolate;
}
