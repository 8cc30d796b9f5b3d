#include "target/macho_file.h"

#include <glib.h>
#include <string.h>

#include "macho_format.h"

// Universal headers and signatures are big-endian. See <mach-o/fat.h> and xnu's kern/cs_blobs.h.
#define UNIVERSAL_MAGIC 0xcafebabeU
enum { UNIVERSAL_ENTRY_SIZE = 20, MOST_ENTRIES = 16 };
enum { SLOT_DIRECTORY = 0, SLOT_ENTITLEMENTS = 5, FLAG_HARDENED = 0x10000 };

struct view {
  const char *bytes;
  size_t size;
};

// Empty if it does not lie within.
static struct view part_of(struct view view, size_t offset, size_t size) {
  return offset <= view.size && size <= view.size - offset
             ? (struct view){view.bytes + offset, size}
             : (struct view){"", 0};
}

static bool copy_from(struct view view, size_t offset, void *out, size_t size) {
  struct view part = part_of(view, offset, size);
  memcpy(out, part.bytes, part.size);
  return part.size == size;
}

static uint32_t big_word(struct view view, size_t offset) {
  uint32_t word = 0;
  copy_from(view, offset, &word, sizeof word);
  return GUINT32_FROM_BE(word);
}

static struct view signature_of(struct view module, const struct macho_header *header) {
  struct macho_data data;
  size_t at = sizeof *header;
  for (uint32_t i = 0; i < header->command_count && copy_from(module, at, &data, sizeof data) &&
                       data.command.size >= sizeof data.command;
       i++, at += data.command.size)
    if (data.command.type == MACHO_COMMAND_SIGNATURE)
      return part_of(module, data.offset, data.size);
  return (struct view){"", 0};
}

// A signature is a magic number, a size, a count, and pairs of a slot and the offset of its blob.
static struct view blob_in(struct view signature, uint32_t slot) {
  for (size_t i = 0; i < MIN(big_word(signature, 8), MOST_ENTRIES); i++) {
    size_t offset = big_word(signature, 16 + 8 * i);
    if (big_word(signature, 12 + 8 * i) == slot)
      return part_of(signature, offset, big_word(signature, offset + 4));
  }
  return (struct view){"", 0};
}

static bool grants(struct view entitlements, const char *name) {
  g_autofree char *key = g_strdup_printf("<key>com.apple.security.cs.%s</key>", name);
  const char *found = memmem(entitlements.bytes, entitlements.size, key, strlen(key));
  if (!found)
    return false;
  found += strlen(key);
  g_autofree char *value = g_strndup(found, entitlements.bytes + entitlements.size - found);
  return g_str_has_prefix(g_strchug(value), "<true");
}

static void read_signature(struct macho_file *file, struct view signature) {
  bool is_hardened = big_word(blob_in(signature, SLOT_DIRECTORY), 12) & FLAG_HARDENED;
  struct view entitlements = blob_in(signature, SLOT_ENTITLEMENTS);
  file->ignores_variables =
      is_hardened && !grants(entitlements, "allow-dyld-environment-variables");
  file->refuses_libraries = is_hardened && !grants(entitlements, "disable-library-validation");
  file->refuses_patches = is_hardened &&
                          !grants(entitlements, "allow-unsigned-executable-memory") &&
                          !grants(entitlements, "disable-executable-page-protection");
}

static void read_module(struct macho_file *file, struct view module, enum macho_cpus preferred) {
  struct macho_header header;
  if (!copy_from(module, 0, &header, sizeof header) || header.magic != MACHO_MAGIC)
    return;
  if (!(file->cpus & preferred))
    read_signature(file, signature_of(module, &header));
  file->is_macho = true;
  file->cpus |= header.cpu == MACHO_CPU_ARM64    ? MACHO_FOR_ARM64
                : header.cpu == MACHO_CPU_X86_64 ? MACHO_FOR_X86_64
                                                 : 0;
}

struct macho_file macho_file_read(const char *path, enum macho_cpus preferred) {
  struct macho_file file = {0};
  g_autoptr(GMappedFile) mapped =
      g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL) : NULL;
  if (!mapped || !g_mapped_file_get_length(mapped))
    return file;
  struct view whole = {g_mapped_file_get_contents(mapped), g_mapped_file_get_length(mapped)};
  read_module(&file, whole, preferred);
  size_t count = big_word(whole, 0) == UNIVERSAL_MAGIC ? MIN(big_word(whole, 4), MOST_ENTRIES) : 0;
  for (size_t i = 0, at = 8; i < count; i++, at += UNIVERSAL_ENTRY_SIZE)
    read_module(&file, part_of(whole, big_word(whole, at + 8), big_word(whole, at + 12)),
                preferred);
  return file;
}
