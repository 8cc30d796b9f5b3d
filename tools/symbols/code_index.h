// Finds the compilation unit and the function at an address. libdw's own look-ups miss the units
// that clang leaves out of .debug_aranges, and take code that the linker dropped for real code.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

// How deep entries may nest. It bounds the recursion over a crafted file.
enum { CODE_MAX_DEPTH = 128 };

struct code_place {
  Dwarf_Die unit;
  Dwarf_Die function;
  bool has_function;       // assembly and split DWARF have lines only
  bool has_reliable_lines; // false where lines of dropped code overlap the address
};

struct code_index *code_index_new(Dwarf *dwarf);
void code_index_free(struct code_index *index);

// False if no unit covers the address.
bool code_index_find(struct code_index *index, Dwarf_Addr address, struct code_place *place);
