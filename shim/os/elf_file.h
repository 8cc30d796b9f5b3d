// The former names of symbol_file.h.
#pragma once

#include "os/symbol_file.h"

#define elf_file symbol_file
#define elf_file_open symbol_file_open
#define elf_file_close symbol_file_close
#define elf_file_function symbol_file_function
#define elf_file_names_at symbol_file_names_at
