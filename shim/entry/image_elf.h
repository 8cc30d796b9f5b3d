// What only an ELF image has.
#pragma once

#include <link.h>

#include "entry/image.h"

static inline const ElfW(Phdr) * image_segment(const struct image *image, size_t index) {
  return (const ElfW(Phdr) *)image->segments + index;
}
