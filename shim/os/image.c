#include "os/image.h"

static bool holds(const struct image *image, const void *address) {
  return (uintptr_t)address >= image->start && (uintptr_t)address < image->end;
}

static bool exports(const struct image *image, const void *name) {
  return image_export(image, name) != 0;
}

static bool is_program(const struct image *image, const void *unused) {
  (void)unused;
  return image->is_program;
}

bool image_holding(uintptr_t address, struct image *image) {
  return image_matching(holds, (const void *)address, image);
}

bool image_exporting(const char *name, struct image *image) {
  return image_matching(exports, name, image);
}

struct image image_of_program(void) {
  struct image image = {0};
  image_matching(is_program, NULL, &image);
  return image;
}
