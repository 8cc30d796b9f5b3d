#include "read/lttng_damage.h"

#include <glib/gstdio.h>

#include "ctf_layout.h"

void lttng_note_damage(const struct event_sink *sink, const char *path, const char *how) {
  g_autofree char *description = g_strdup_printf("%s: %s", path, how);
  if (sink->on_damage)
    sink->on_damage(sink->context, description);
}

// libbabeltrace2 2.0 reads on for ever in a metadata packet that is cut short (CTF 1.8, 7.1).
static bool is_metadata_whole(const char *path) {
  enum { MAGIC = 0x75D11D57, CONTENT_BITS = 6, PACKET_BITS = 7 };
  GStatBuf status;
  FILE *file = g_stat(path, &status) == 0 ? fopen(path, "rbe") : NULL;
  if (!file)
    return false;
  uint32_t header[PACKET_BITS + 1];
  bool is_whole = true;
  for (off_t at = 0; is_whole && fseeko(file, at, SEEK_SET) == 0 &&
                     fread(header, sizeof header, 1, file) == 1 && header[0] == MAGIC;
       at += header[PACKET_BITS] / 8)
    is_whole = header[CONTENT_BITS] / 8 > sizeof header &&
               header[CONTENT_BITS] <= header[PACKET_BITS] &&
               at + header[CONTENT_BITS] / 8 <= status.st_size;
  fclose(file);
  return is_whole;
}

// Where the last packet that an index lists begins, or -1. LTTng writes it big-endian: a header
// that ends with the size of an entry, then entries that start with their packet's offset.
static int64_t last_indexed_offset(const char *path) {
  GStatBuf status;
  FILE *file = g_stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
  if (!file)
    return -1;
  uint32_t header[4];
  off_t size = fread(header, sizeof header, 1, file) == 1 ? GUINT32_FROM_BE(header[3]) : 0;
  off_t count = size ? (status.st_size - (off_t)sizeof header) / size : 0;
  int64_t offset;
  bool has_entry = count > 0 && fseeko(file, (count - 1) * size, SEEK_CUR) == 0 &&
                   fread(&offset, sizeof offset, 1, file) == 1;
  fclose(file);
  return has_entry ? GINT64_FROM_BE(offset) : -1;
}

// Only its index tells of a stream that is gone, or that is cut between two packets.
static void compare_with_indexes(const char *folder, const struct event_sink *sink) {
  g_autofree char *indexes = g_build_filename(folder, "index", NULL);
  g_autoptr(GDir) listing = g_dir_open(indexes, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *index = g_build_filename(indexes, name, NULL);
    int64_t offset = g_str_has_suffix(name, ".idx") ? last_indexed_offset(index) : -1;
    if (offset < 0)
      continue;
    g_autofree char *stream =
        g_strdup_printf("%s/%.*s", folder, (int)(strlen(name) - strlen(".idx")), name);
    GStatBuf status;
    if (g_stat(stream, &status) != 0 || status.st_size <= offset)
      lttng_note_damage(sink, stream, "missing, or shorter than its index says");
  }
}

GPtrArray *lttng_readable_folders(const GPtrArray *folders, const struct event_sink *sink) {
  GPtrArray *readable = g_ptr_array_new();
  for (guint i = 0; i < folders->len; i++) {
    g_autofree char *metadata = g_build_filename(folders->pdata[i], CTF_METADATA_FILE, NULL);
    if (!is_metadata_whole(metadata)) {
      lttng_note_damage(sink, metadata, "cut short");
      continue;
    }
    compare_with_indexes(folders->pdata[i], sink);
    g_ptr_array_add(readable, folders->pdata[i]);
  }
  return readable;
}
