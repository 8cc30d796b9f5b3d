#include "attach/install_late.h"

#include <dlfcn.h>

#include "attach/isolates.h"
#include "attach/live_patch.h"
#include "attach/phase_from_stack.h"
#include "attach/redirect.h"
#include "core/options.h"
#include "entry/install.h"
#include "helper/session.h"
#include "patch/patch.h"
#include "stacks/sampler.h"
#include "stacks/signal_stack.h"

static bool holds_libuv(const struct image *image, const void *unused) {
  (void)unused;
  return install_may_be_libuv(image) && image_has_constant(image, "UV_THREADPOOL_SIZE");
}

// It is pinned, for no thread of the host's is there to keep it loaded.
static bool find_libuv(struct image *image) {
  return (image_exporting("uv_run", image) || image_matching(holds_libuv, NULL, image)) &&
         (image->is_program || dlopen(image->path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE));
}

static const char *install_injected(const struct image *image) {
  if (!redirect_imports(image))
    return "another tool has hooked libuv's poll calls; remove it, or record from the start";
  patch_use_live_writer(live_patch_write);
  if (!install_in(image))
    return install_no_safe_moment;
  return session_is_dormant() ? NULL : "another copy of the shim has hooked it; use that one";
}

const char *install_late(void) {
  static bool is_done;
  if (is_done)
    return NULL;
  struct image image;
  if (!find_libuv(&image))
    return "it has no libuv; attach to the process that runs the event loop";
  const char *refusal = options.is_injected ? install_injected(&image) : NULL;
  if (refusal)
    return refusal;
  phase_from_stack_load(&image);
  sampler_load();
  signal_stack_look_for_coroutines();
  isolates_load();
  is_done = true;
  return NULL;
}
