#include <mach-o/dyld.h>

#include "macho_format.h"
#include "os/image_macho.h"

// The system's own libraries, which are hundreds, hold neither libuv nor V8.
bool image_matching(bool (*matches)(const struct image *image, const void *key), const void *key,
                    struct image *image) {
  for (uint32_t i = 0; i < _dyld_image_count(); i++) {
    const struct mach_header *header = _dyld_get_image_header(i);
    struct image candidate;
    if (header && !(header->flags & MACHO_IN_SHARED_CACHE) &&
        image_from_header(header, _dyld_get_image_name(i), &candidate) &&
        matches(&candidate, key)) {
      *image = candidate;
      return true;
    }
  }
  return false;
}
