// A loaded executable or library, read in place. For a host thread that keeps it loaded.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct image {
  const char *path; // opens the file
  bool is_program;
  uintptr_t bias;
  uintptr_t start;
  uintptr_t end;
  const void *segments; // ELF only
  size_t segment_count;
};

bool image_holding(uintptr_t address, struct image *image);
bool image_exporting(const char *name, struct image *image);
bool image_matching(bool (*matches)(const struct image *image, const void *key), const void *key,
                    struct image *image);
struct image image_of_program(void);

// The address of a function that the image itself defines and exports, or 0.
uintptr_t image_export(const struct image *image, const char *name);

// The slot through which the image calls `name`, or 0.
uintptr_t image_import_slot(const struct image *image, const char *name);

// Where the function that starts exactly at `start` ends, by the linker's tables. 0 if none does.
uintptr_t image_function_end(const struct image *image, uintptr_t start);

bool image_has_constant(const struct image *image, const char *text);
