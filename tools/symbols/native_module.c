#include "symbols/native_module.h"

#include "symbols/code_index.h"
#include "symbols/debug_file.h"
#include "symbols/text.h"

#include <dwarf.h>
#include <glib.h>

struct native_module {
  struct debug_file *file;
  struct code_index *index;
};

struct native_module *native_module_open(const char *path, const char *build_id_hex,
                                         const char *debug_root) {
  struct debug_file *file = debug_file_find(path, build_id_hex, debug_root);
  if (!file)
    return NULL;
  struct native_module *module = g_new(struct native_module, 1);
  *module = (struct native_module){.file = file, .index = code_index_new(file->dwarf)};
  return module;
}

void native_module_free(struct native_module *module) {
  if (!module)
    return;
  code_index_free(module->index);
  debug_file_free(module->file);
  g_free(module);
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static unsigned number_attribute(Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value;
  bool is_known = dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0;
  return is_known && value <= UINT_MAX ? (unsigned)value : 0;
}

// A mangled name adds the class and namespace. Any other linkage name is only an internal alias.
static const char *function_name(Dwarf_Die *function) {
  const char *linkage = string_attribute(function, DW_AT_linkage_name);
  if (linkage && (g_str_has_prefix(linkage, "_Z") || g_str_has_prefix(linkage, "_R")))
    return symbol_demangle(linkage);
  return text_intern(string_attribute(function, DW_AT_name));
}

// Reproducible builds record a relative folder, from which no full path can be made.
static const char *full_path(Dwarf_Die *unit, const char *file) {
  const char *folder = string_attribute(unit, DW_AT_comp_dir);
  if (!file || !folder || !g_path_is_absolute(folder))
    return text_intern(file);
  g_autofree char *path = g_canonicalize_filename(file, folder);
  return text_intern(path);
}

static struct source_location line_at(struct code_place *place, Dwarf_Addr address) {
  Dwarf_Line *row = place->has_reliable_lines ? dwarf_getsrc_die(&place->unit, address) : NULL;
  int line, column;
  if (!row || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0)
    return (struct source_location){0};
  return (struct source_location){.file = full_path(&place->unit, dwarf_linesrc(row, NULL, NULL)),
                                  .line = (unsigned)line,
                                  .column = (unsigned)column};
}

static struct source_location call_site(Dwarf_Die *unit, Dwarf_Die *inlined) {
  Dwarf_Files *files;
  if (!dwarf_hasattr(inlined, DW_AT_call_file) || dwarf_getsrcfiles(unit, &files, NULL) != 0)
    return (struct source_location){0};
  const char *file = dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL);
  return (struct source_location){.file = full_path(unit, file),
                                  .line = number_attribute(inlined, DW_AT_call_line),
                                  .column = number_attribute(inlined, DW_AT_call_column)};
}

// The outermost function inlined into `scope` at the address. Blocks need not state their ranges,
// so all of them are searched.
static bool find_inlined(Dwarf_Die *scope, Dwarf_Addr address, int depth, Dwarf_Die *found) {
  Dwarf_Die child;
  if (depth > CODE_MAX_DEPTH || dwarf_child(scope, &child) != 0)
    return false;
  do {
    int tag = dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) == 1) {
      *found = child;
      return true;
    }
    if (tag == DW_TAG_lexical_block && find_inlined(&child, address, depth + 1, found))
      return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

// Fills `chain` outermost first. Returns 0 if it is too deep, as its end would get a wrong line.
static size_t inline_chain(Dwarf_Die *function, Dwarf_Addr address, Dwarf_Die *chain) {
  chain[0] = *function;
  for (size_t count = 1; count < CODE_MAX_DEPTH; count++)
    if (!find_inlined(&chain[count - 1], address, 0, &chain[count]))
      return count;
  return 0;
}

size_t native_module_locate(struct native_module *module, uint64_t address,
                            struct source_location *out, size_t capacity) {
  struct code_place place;
  if (capacity == 0 || !code_index_find(module->index, address, &place))
    return 0;
  if (!place.has_function) {
    out[0] = line_at(&place, address);
    return out[0].file ? 1 : 0;
  }
  Dwarf_Die chain[CODE_MAX_DEPTH];
  size_t depth = inline_chain(&place.function, address, chain);
  size_t count = MIN(depth, capacity);
  for (size_t i = 0; i < count; i++) {
    out[i] = i == 0 ? line_at(&place, address) : call_site(&place.unit, &chain[depth - i]);
    out[i].function = function_name(&chain[depth - 1 - i]);
  }
  return count;
}
