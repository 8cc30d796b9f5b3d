// The look-ups of image.h, for a Mach-O module in memory.
#pragma once

#include "os/image.h"

bool image_from_header(const void *header, const char *path, struct image *image);
