#include "core/emit.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/options.h"
#include "core/process.h"
#include "provider.h"

static const struct provider *provider;

void emit(struct ring *ring, enum event_id id, const void *fields) {
  if (ring)
    ring_put(ring, id, os_monotonic_ns(), fields);
  if (provider) {
    int saved_errno = errno;
    provider->emit(id, this_process.identity, fields);
    errno = saved_errno;
  }
}

// The provider lies beside the shim, which may have been preloaded through a link.
static bool provider_path(char path[PATH_MAX]) {
  Dl_info shim;
  if (!dladdr(&provider, &shim) || !realpath(shim.dli_fname, path))
    return false;
  char *name = strrchr(path, '/') + 1;
  size_t room = PATH_MAX - (name - path);
  return (size_t)snprintf(name, room, PROVIDER_FILE) < room;
}

void emit_load_lttng(void) {
  const char *call = os_call_that_lttng_lacks();
  if (call) {
    warn("no LTTng events: a seccomp filter would kill the process for the system call %s. Allow "
         "it.",
         call);
    return;
  }
  char path[PATH_MAX];
  void *library = provider_path(path) ? dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) : NULL;
  provider = library ? dlsym(library, PROVIDER_SYMBOL) : NULL;
  if (!provider) {
    const char *error = dlerror();
    warn("no LTTng events: %s. Install liblttng-ust, and keep " PROVIDER_FILE " beside the shim.",
         error ? error : "the provider was not found");
  }
}

void emit_drop_lttng(void) {
  provider = NULL;
}

bool emit_has_lttng(void) {
  return provider != NULL;
}

bool emit_lttng_is_listening(void) {
  return provider && provider->is_enabled();
}
