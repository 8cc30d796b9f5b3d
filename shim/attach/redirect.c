#include "attach/redirect.h"

#include <dlfcn.h>
#include <string.h>

#include "entry/interposers.h"
#include "os/image_elf.h"

static bool holds(const struct image *image, const void *address) {
  return (uintptr_t)address >= image->start && (uintptr_t)address < image->end;
}

// A slot that is not bound yet points into its own image. Any other value is someone else's hook.
static bool rewrite(const struct image *image, void *_Atomic *slot, void *next, void *hook) {
  if (*slot != next && !holds(image, *slot))
    return *slot == hook;
  return image_write_slot(image, (uintptr_t)slot, hook);
}

// What the host calls today, which may be another preloaded library's. A program that takes a
// function's address lends it a PLT entry, and that would lead back here.
static void *next_in_line(const struct interposer *interposer) {
  struct image program = image_of_program();
  void *first = dlsym(RTLD_DEFAULT, interposer->name);
  if (!holds(&program, first) || image_export(&program, interposer->name))
    *interposer->next = first;
  return *interposer->next;
}

// False for a poll call that could not be redirected.
static bool redirect(const struct image *image, const struct image *shim,
                     const struct interposer *interposer) {
  const char *name = interposer->name;
  uintptr_t slot = image_import_slot(image, name);
  if (!slot || image_export(image, name) || strcmp(name, "epoll_create1") == 0)
    return true;
  return rewrite(image, (void *_Atomic *)slot, next_in_line(interposer),
                 (void *)image_export(shim, name)) ||
         strncmp(name, "epoll", 5) != 0;
}

static bool redirect_image(const struct image *image, const struct image *shim) {
  bool has_polls = true;
  for (const struct interposer_list *list = interposer_lists; list; list = list->next)
    for (const struct interposer *each = list->each; each->name; each++)
      has_polls &= redirect(image, shim, each);
  return has_polls;
}

bool redirect_imports(const struct image *libuv) {
  struct image shim;
  struct image node;
  struct image program = image_of_program();
  if (!image_holding((uintptr_t)redirect_imports, &shim) || !redirect_image(libuv, &shim))
    return false;
  if (!libuv->is_program)
    redirect_image(&program, &shim);
  if (image_exporting("napi_queue_async_work", &node) && !node.is_program)
    redirect_image(&node, &shim);
  return true;
}
