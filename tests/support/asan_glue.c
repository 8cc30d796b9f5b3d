// Lets a sanitized shim be preloaded into Node. AddressSanitizer looks for this function of the
// loader's only in libraries that come after its own, and Node puts the loader before it.
#include <dlfcn.h>
#include <stddef.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("default"))) void _dl_get_tls_static_info(size_t *size, size_t *align);

void _dl_get_tls_static_info(size_t *size, size_t *align) {
  void *later = dlsym(RTLD_NEXT, "_dl_get_tls_static_info");
  void *loaders = later ? later : dlsym(RTLD_DEFAULT, "_dl_get_tls_static_info");
  ((void (*)(size_t *, size_t *))loaders)(size, align);
}
// NOLINTEND(bugprone-reserved-identifier)
