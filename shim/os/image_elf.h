// What only an ELF image has.
#pragma once

#include <link.h>

#include "os/image.h"

static inline const ElfW(Phdr) * image_segment(const struct image *image, size_t index) {
  return (const ElfW(Phdr) *)image->segments + index;
}

size_t image_count(void);

// Stores into a slot from image_import_slot(), at once for every thread.
bool image_write_slot(const struct image *image, uintptr_t slot, void *value);
