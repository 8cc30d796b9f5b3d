// The look-ups of symbol_file.h, for a Mach-O module in memory.
#pragma once

#include "os/symbol_file.h"

// The module must stay loaded for as long as the result is used.
bool macho_symbols_read(struct symbol_file *file, const void *header);
