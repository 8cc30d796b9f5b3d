// Lets a sanitized library be preloaded into a plain program. AddressSanitizer's runtime then comes
// after libc and the loader, and intercepts nothing. This does what is missed of that.
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

// NOLINTBEGIN(bugprone-reserved-identifier)
void __asan_loadN(const void *start, size_t size);
void __asan_storeN(void *start, size_t size);
void __asan_unpoison_memory_region(const volatile void *start, size_t size);

EXPORT void _dl_get_tls_static_info(size_t *size, size_t *align);
EXPORT void *__wrap_memcpy(void *to, const void *from, size_t size);
EXPORT void *__wrap_memmove(void *to, const void *from, size_t size);
EXPORT void *__wrap_memset(void *to, int byte, size_t size);

// The runtime looks for this function of the loader's only in libraries that come after its own.
void _dl_get_tls_static_info(size_t *size, size_t *align) {
  void *later = dlsym(RTLD_NEXT, "_dl_get_tls_static_info");
  void *loaders = later ? later : dlsym(RTLD_DEFAULT, "_dl_get_tls_static_info");
  ((void (*)(size_t *, size_t *))loaders)(size, align);
}

// The compiler leaves the check of these three to the runtime. The linker's --wrap leads here.
void *__wrap_memcpy(void *to, const void *from, size_t size) {
  __asan_loadN(from, size);
  __asan_storeN(to, size);
  return memcpy(to, from, size);
}

void *__wrap_memmove(void *to, const void *from, size_t size) {
  __asan_loadN(from, size);
  __asan_storeN(to, size);
  return memmove(to, from, size);
}

void *__wrap_memset(void *to, int byte, size_t size) {
  __asan_storeN(to, size);
  return memset(to, byte, size);
}
// NOLINTEND(bugprone-reserved-identifier)

// In a forked child, glibc gives new threads the stacks of those that did not come along, with the
// red zones of their last frames still marked. The runtime's pthread_create would clear them.
// A thread's stack is a writable mapping just above a guard of one page.
static void clear_thread_stacks(void) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps)
    return;
  uintptr_t page = getpagesize();
  uintptr_t guard_end = 0;
  char *start;
  char *end;
  char access[5];
  // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
  while (fscanf(maps, "%p-%p %4s%*[^\n]", (void **)&start, (void **)&end, access) == 3) {
    if ((uintptr_t)start == guard_end && strcmp(access, "rw-p") == 0)
      __asan_unpoison_memory_region(start, end - start);
    guard_end =
        strcmp(access, "---p") == 0 && (uintptr_t)(end - start) == page ? (uintptr_t)end : 0;
  }
  fclose(maps);
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, clear_thread_stacks);
}
