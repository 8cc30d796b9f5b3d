// Finds libuv's functions in an image: by exported name, by the file's symbol table, and for the
// two hidden ones by what calls them and what they call.
#pragma once

#include "events.h"
#include "os/image.h"
#include "os/symbol_file.h"

struct libuv_symbols {
  const struct image *image;
  struct symbol_file file;
  bool tried_file;
};

// 0 if the image has no function of that name.
uintptr_t libuv_symbol(struct libuv_symbols *symbols, const char *name);

// These need the decoder open, and return 0 rather than a guess.
uintptr_t libuv_find_io_poll(struct libuv_symbols *symbols);
uintptr_t libuv_find_work_submit(struct libuv_symbols *symbols);
// The function that uv_run calls for a phase.
uintptr_t libuv_find_phase(struct libuv_symbols *symbols, enum phase phase);

// Whether any public function that submits file, DNS or random jobs was linked in.
bool libuv_has_submitters(struct libuv_symbols *symbols);

void libuv_symbols_close(struct libuv_symbols *symbols);
