#include "helper/pool_size.h"

#include <string.h>

#include "measure/pool.h"
#include "os/modules.h"
#include "os/os.h"
#include "os/symbol_file.h"

extern char **environ;

// libuv's own count, in src/threadpool.c. A program may have another variable of that name, but not
// beside libuv's array of threads.
static uintptr_t find_thread_count(uintptr_t libuv_code) {
  enum { ARRAY_SIZE = 4 * sizeof(uv_thread_t), NEARBY = 256 };
  const struct module *module = module_at(libuv_code);
  struct symbol_file file;
  if (!module || !symbol_file_open(&file, module->path, module->bias))
    return 0;
  size_t size;
  uintptr_t count = symbol_file_object(&file, "nthreads", sizeof(int), sizeof(int), &size);
  uintptr_t array = symbol_file_object(&file, "default_threads", ARRAY_SIZE, ARRAY_SIZE, &size);
  symbol_file_close(&file);
  return count && array && count + NEARBY - array < 2 * (uintptr_t)NEARBY ? module->bias + count
                                                                          : 0;
}

// A stripped libuv hides its count. The variable is believed while exactly that many threads have
// been seen to take jobs: libuv wakes its idle threads in turn, so any other would have shown.
static uint32_t size_by_workers_seen(uint32_t asked) {
  uint32_t size = asked ? asked : pool_size_from(NULL);
  return pool.worker_count == size && pool.dequeued > size ? size : 0;
}

// libuv's count is read each time, since the pool may be starting. At exit it goes back to 0.
uint32_t pool_size_real(uint32_t asked) {
  static bool has_looked;
  static uintptr_t address;
  if (pool.size && !address)
    return pool.size;
  if (!has_looked && pool.libuv_code) {
    has_looked = true;
    address = find_thread_count(pool.libuv_code);
  }
  if (!address)
    return size_by_workers_seen(asked);
  uint32_t count;
  if (os_read_stable(address, &count, sizeof count) == sizeof count && count)
    pool.size = count;
  return pool.size;
}

static uint32_t size_in(const uintptr_t *variables, size_t count) {
  static const char prefix[] = POOL_SIZE_VARIABLE "=";
  for (size_t i = 0; i < count && variables[i]; i++) {
    char text[sizeof prefix + 16] = "";
    os_read_memory(variables[i], text, sizeof text - 1);
    if (strncmp(text, prefix, strlen(prefix)) == 0)
      return pool_size_from(text + strlen(prefix));
  }
  return 0;
}

// getenv() could crash beside the program's setenv(). That gives a variable a new address, so the
// texts are read only when the list has changed.
uint32_t pool_size_asked(void) {
  enum { VARIABLES_MAX = 2048 };
  static uintptr_t variables[VARIABLES_MAX];
  static uint64_t known_digest;
  static uint32_t asked;
  size_t count =
      os_read_memory((uintptr_t)environ, variables, sizeof variables) / sizeof *variables;
  uint64_t digest = 0;
  for (size_t i = 0; i < count && variables[i]; i++)
    digest = digest * 31 + variables[i];
  if (digest != known_digest)
    asked = size_in(variables, count);
  known_digest = digest;
  return asked;
}
