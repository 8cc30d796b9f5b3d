#include "os/image_macho.h"

#include "os/macho.h"

bool image_from_header(const void *header, const char *path, struct image *image) {
  struct macho macho;
  if (!macho_open(&macho, header))
    return false;
  *image = (struct image){.path = path,
                          .is_program = macho.header->type == MACHO_TYPE_PROGRAM,
                          .bias = macho.bias,
                          .start = (uintptr_t)header,
                          .end = macho.end};
  return true;
}

static bool open_image(struct macho *macho, const struct image *image) {
  return macho_open(macho, (const void *)image->start);
}

uintptr_t image_export(const struct image *image, const char *name) {
  struct macho macho;
  return open_image(&macho, image) ? macho_export(&macho, name) : 0;
}

uintptr_t image_import_slot(const struct image *image, const char *name) {
  struct macho macho;
  return open_image(&macho, image) ? macho_import_slot(&macho, name) : 0;
}

uintptr_t image_function_end(const struct image *image, uintptr_t start) {
  struct macho macho;
  if (!open_image(&macho, image))
    return 0;
  struct macho_range function = macho_function_at(&macho, start);
  return function.start == start ? function.end : 0;
}

bool image_has_constant(const struct image *image, const char *text) {
  struct macho macho;
  return open_image(&macho, image) && macho_has_string(&macho, text);
}
