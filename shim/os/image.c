#include "os/image.h"

struct holder {
  uintptr_t address;
  struct image *innermost;
};

// It goes on to the end, since libraries may lie in the gap between an older loader's own segments.
static bool note_holder(const struct image *image, const void *key) {
  const struct holder *holder = key;
  if (holder->address >= image->start && holder->address < image->end &&
      image->start > holder->innermost->start)
    *holder->innermost = *image;
  return false;
}

static bool exports(const struct image *image, const void *name) {
  return image_export(image, name) != 0;
}

static bool is_program(const struct image *image, const void *unused) {
  (void)unused;
  return image->is_program;
}

bool image_holding(uintptr_t address, struct image *image) {
  *image = (struct image){0};
  image_matching(note_holder, &(struct holder){address, image}, image);
  return image->end != 0;
}

bool image_exporting(const char *name, struct image *image) {
  return image_matching(exports, name, image);
}

struct image image_of_program(void) {
  struct image image = {0};
  image_matching(is_program, NULL, &image);
  return image;
}
