// Lets a sanitized shim be preloaded into Node. AddressSanitizer looks for this function of the
// loader's only in libraries that come after its own, and Node puts the loader before it.
#include <dlfcn.h>
#include <stddef.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("default"))) void _dl_get_tls_static_info(size_t *size, size_t *align);

void _dl_get_tls_static_info(size_t *size, size_t *align) {
  void *loader = dlopen("ld-linux-x86-64.so.2", RTLD_LAZY | RTLD_NOLOAD);
  ((void (*)(size_t *, size_t *))dlsym(loader, "_dl_get_tls_static_info"))(size, align);
}
// NOLINTEND(bugprone-reserved-identifier)
