#include "read/trace_source.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctf_layout.h"
#include "open_regular.h"
#include "read/builtin_reader.h"
#include "read/lttng_reader.h"
#include "read/progress.h"
#include "read/unrecorded.h"

// A relay daemon's output is the deepest: host/session/ust/uid/1000/64-bit.
enum { DEEPEST_TRACE = 8, METADATA_READ_MAX = 1 << 20 };

struct trace_source {
  char *path;
  GHashTable *readers; // folder to builtin_reader
  GHashTable *flaws;   // those passed on so far
  bool has_read_lttng;
  GHashTable *ended; // a set of folders that were read to their process's exit, by key_of()
};

// A crash loop leaves thousands of folders, so a number is all that is kept of each.
static void *key_of(const char *folder) {
  uint64_t hash = UINT64_C(14695981039346656037); // FNV-1a
  for (; *folder; folder++)
    hash = (hash ^ (uint8_t)*folder) * UINT64_C(1099511628211);
  return GSIZE_TO_POINTER(hash);
}

struct findings {
  GHashTable *ended, *still_there; // folders to pass over, and those of them that were met; or NULL
  GHashTable *known;               // folders that need no second look; may be NULL
  GPtrArray *builtin;
  GPtrArray *lttng;
  GPtrArray *unrecorded; // files
  GPtrArray *flaws;      // descriptions of what is damaged, or could hide a process
  char *too_new;         // a folder
  long newest_format;
  uint64_t unreported_losses;
  int64_t removed_until;
  int error;
};

static void note_unreadable(const char *path, int error, struct findings *found) {
  found->error = error;
  if (error == EACCES || error == EIO)
    g_ptr_array_add(found->flaws, g_strdup_printf("%s: %s", path, g_strerror(error)));
}

// A process's packets serve without its metadata.
static void add_without_metadata(const char *folder, const char *how, struct findings *found) {
  g_ptr_array_add(found->builtin, g_strdup(folder));
  g_ptr_array_add(found->flaws, g_strdup_printf("%s/" CTF_METADATA_FILE ": %s", folder, how));
}

static long number_after(const char *text, const char *key) {
  const char *found = strstr(text, key);
  return found ? MAX(0, strtol(found + strlen(key), NULL, 10)) : 0;
}

static void classify(const char *folder, const char *metadata_path, struct findings *found) {
  g_autofree char *text = g_malloc(METADATA_READ_MAX + 1);
  FILE *file = fopen(metadata_path, "rbe");
  if (!file) {
    note_unreadable(metadata_path, errno, found);
    return;
  }
  size_t size = fread(text, 1, METADATA_READ_MAX, file);
  text[size] = '\0';
  fclose(file);
  const char *key = strstr(text, CTF_FORMAT_KEY " = ");
  long format = number_after(text, CTF_FORMAT_KEY " = ");
  if (format > TRACE_FORMAT) {
    g_free(found->too_new);
    found->too_new = g_strdup(folder);
    found->newest_format = format;
  } else if (!key && memmem(text, size, "\"uvscope:", strlen("\"uvscope:"))) {
    g_ptr_array_add(found->lttng, g_strdup(folder));
  } else if (key) {
    g_ptr_array_add(found->builtin, g_strdup(folder));
    found->unreported_losses += number_after(text, CTF_UNTOLD_KEY " = ");
  } else if (builtin_has_packets(folder) ||
             (size < sizeof "/* CTF 1.8 */" && builtin_last_written(folder) > 0)) {
    add_without_metadata(folder, "corrupted", found);
  }
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool take_if_trace(const char *folder, struct findings *found) {
  g_autofree char *metadata = g_build_filename(folder, CTF_METADATA_FILE, NULL);
  bool has_metadata = g_file_test(metadata, G_FILE_TEST_IS_REGULAR);
  if (builtin_is_removed(folder))
    return true;
  if (!has_metadata && !builtin_has_packets(folder))
    return false;
  // A process that has just begun may have written both since the first look.
  if (has_metadata || g_file_test(metadata, G_FILE_TEST_IS_REGULAR))
    classify(folder, metadata, found);
  else
    add_without_metadata(folder, "missing", found);
  return true;
}

static void note_ledger(const char *path, struct findings *found) {
  struct ctf_ledger ledger;
  int fd = open_regular(path, &(size_t){0});
  if (fd < 0)
    return;
  if (read(fd, &ledger, sizeof ledger) == sizeof ledger && ledger.magic == CTF_LEDGER_MAGIC)
    found->removed_until = MAX(found->removed_until, ledger.removed_until);
  close(fd);
}

static bool is_passed_over(const char *name) {
  return name[0] == '.' || g_str_equal(name, "node_modules") || g_str_equal(name, "lost+found");
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static void search(const char *folder, int depth, struct findings *found) {
  if (found->ended && g_hash_table_contains(found->ended, key_of(folder))) {
    g_hash_table_add(found->still_there, key_of(folder));
    return;
  }
  if (found->known && g_hash_table_contains(found->known, folder)) {
    g_ptr_array_add(found->builtin, g_strdup(folder));
    return;
  }
  if (take_if_trace(folder, found))
    return;
  g_autoptr(GDir) listing = depth ? g_dir_open(folder, 0, NULL) : NULL;
  if (depth && !listing)
    note_unreadable(folder, errno, found);
  g_autofree char *lttng_copy = NULL;
  guint builtin_before = found->builtin->len + g_hash_table_size(found->still_there);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *child = g_build_filename(folder, name, NULL);
    GStatBuf status;
    if (g_str_equal(name, CTF_UNRECORDED_FILE))
      g_ptr_array_add(found->unrecorded, g_strdup(child));
    if (g_str_has_prefix(name, CTF_LEDGER_PREFIX))
      note_ledger(child, found);
    if (is_passed_over(name) || g_lstat(child, &status) != 0 || !S_ISDIR(status.st_mode))
      continue;
    if (strcmp(name, LTTNG_SUBFOLDER) == 0)
      lttng_copy = g_steal_pointer(&child);
    else
      search(child, depth - 1, found);
  }
  // `record --lttng` writes each event twice, and the built-in copy is far quicker to read.
  if (lttng_copy && found->builtin->len + g_hash_table_size(found->still_there) == builtin_before)
    search(lttng_copy, depth - 1, found);
}

static struct findings find_traces(const char *path, int depth, struct trace_source *source) {
  struct findings found = {.ended = source ? source->ended : NULL,
                           .still_there = g_hash_table_new(NULL, NULL),
                           .known = source ? source->readers : NULL,
                           .builtin = g_ptr_array_new_with_free_func(g_free),
                           .lttng = g_ptr_array_new_with_free_func(g_free),
                           .unrecorded = g_ptr_array_new_with_free_func(g_free),
                           .flaws = g_ptr_array_new_with_free_func(g_free)};
  search(path, depth, &found);
  g_ptr_array_sort(found.builtin, compare_paths);
  g_ptr_array_sort(found.lttng, compare_paths);
  return found;
}

static void findings_clear(struct findings *found) {
  g_hash_table_unref(found->still_there);
  g_ptr_array_unref(found->builtin);
  g_ptr_array_unref(found->lttng);
  g_ptr_array_unref(found->unrecorded);
  g_ptr_array_unref(found->flaws);
  g_free(found->too_new);
}

struct trace_source *trace_source_new(const char *path) {
  struct trace_source *source = g_new0(struct trace_source, 1);
  source->path = g_strdup(path);
  source->ended = g_hash_table_new(NULL, NULL);
  source->readers =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)builtin_reader_free);
  source->flaws = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  return source;
}

const char *trace_source_path(const struct trace_source *source) {
  return source->path;
}

void trace_source_free(struct trace_source *source) {
  g_hash_table_unref(source->readers);
  g_hash_table_unref(source->flaws);
  g_hash_table_unref(source->ended);
  g_free(source->path);
  g_free(source);
}

static bool check_findings(const char *path, const struct findings *found, GError **error) {
  if (found->too_new)
    trace_refuse_format(found->too_new, found->newest_format, error);
  else if (found->builtin->len + found->lttng->len + g_hash_table_size(found->still_there))
    return true;
  else if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
    g_set_error(error, TRACE_ERROR, 0,
                "%s is a file, not a trace. Give the folder that `uvscope record` wrote.", path);
  else if (found->error)
    g_set_error(error, TRACE_ERROR, 0, "cannot read the trace %s: %s. %s", path,
                g_strerror(found->error),
                found->error == EACCES ? "A trace is private to the user who recorded it."
                                       : "Give the folder that `uvscope record` wrote.");
  else
    g_set_error(error, TRACE_ERROR, 0,
                "%s holds no uvscope trace. Record one with `uvscope record -- COMMAND`; "
                "a process that does not use libuv leaves none.",
                path);
  return false;
}

static gboolean is_gone(void *folder, void *reader, void *folders) {
  (void)reader;
  const GPtrArray *found = folders;
  return !found->len || !bsearch(&folder, found->pdata, found->len, sizeof folder, compare_paths);
}

static void read_builtin(struct trace_source *source, GPtrArray *folders,
                         const struct event_sink *sink) {
  for (guint i = 0; i < folders->len; i++) {
    if (g_hash_table_contains(source->readers, folders->pdata[i]))
      continue;
    struct builtin_reader *reader = builtin_reader_new(folders->pdata[i]);
    g_hash_table_insert(source->readers, g_strdup(folders->pdata[i]), reader);
    progress_expect(builtin_reader_size(reader));
  }
  for (guint i = 0; i < folders->len; i++) {
    struct builtin_reader *reader = g_hash_table_lookup(source->readers, folders->pdata[i]);
    builtin_reader_read(reader, sink);
    if (builtin_reader_has_ended(reader)) {
      g_hash_table_add(source->ended, key_of(folders->pdata[i]));
      g_hash_table_remove(source->readers, folders->pdata[i]);
    }
  }
}

static void pass_on_flaws(struct trace_source *source, const GPtrArray *flaws,
                          const struct event_sink *sink) {
  for (guint i = 0; sink->on_damage && i < flaws->len; i++)
    if (g_hash_table_add(source->flaws, g_strdup(flaws->pdata[i])))
      sink->on_damage(sink->context, flaws->pdata[i]);
}

bool trace_source_read(struct trace_source *source, const struct event_sink *sink, GError **error) {
  struct findings found = find_traces(source->path, DEEPEST_TRACE, source);
  if (!found.error ||
      found.error == ENOENT) { // after a passing failure, a folder may still be there
    g_hash_table_foreach_remove(source->readers, is_gone, found.builtin);
    g_hash_table_unref(source->ended);
    source->ended = g_hash_table_ref(found.still_there);
  }
  bool succeeded = check_findings(source->path, &found, error);
  if (succeeded) {
    pass_on_flaws(source, found.flaws, sink);
    if (found.unreported_losses && sink->on_lost)
      sink->on_lost(sink->context, found.unreported_losses);
    if (found.removed_until && sink->on_removed)
      sink->on_removed(sink->context, found.removed_until);
    read_builtin(source, found.builtin, sink);
    // A follower is there for what runs now.
    for (guint i = 0; !sink->on_totals && i < found.unrecorded->len; i++)
      unrecorded_read(found.unrecorded->pdata[i], sink);
  }
  if (succeeded && found.lttng->len && !source->has_read_lttng) {
    source->has_read_lttng = true;
    succeeded = lttng_read(found.lttng, sink, error);
  }
  progress_finish();
  findings_clear(&found);
  return succeeded;
}

// When the folder's trace was last written, or 0 if it holds none.
static double last_written(const char *path) {
  struct findings found = find_traces(path, 1, NULL);
  double newest = found.too_new ? 1 : 0;
  for (guint i = 0; i < found.builtin->len; i++) {
    double time = builtin_last_written(found.builtin->pdata[i]);
    newest = MAX(newest, MAX(time, 1));
  }
  findings_clear(&found);
  return newest;
}

bool trace_exists(const char *path) {
  return last_written(path) > 0;
}

char *trace_find_newest(GError **error) {
  g_autoptr(GDir) listing = g_dir_open(".", 0, NULL);
  char *newest = NULL;
  double newest_time = 0;
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *metadata = g_build_filename(name, CTF_METADATA_FILE, NULL);
    double time = g_file_test(name, G_FILE_TEST_IS_DIR) ? last_written(name) : 0;
    if (time <= newest_time)
      continue;
    g_free(newest);
    // A process's own folder here means that this folder is the trace.
    newest = g_strdup(g_file_test(metadata, G_FILE_TEST_IS_REGULAR) ? "." : name);
    newest_time = time;
  }
  if (!newest)
    g_set_error(error, TRACE_ERROR, 0,
                "there is no trace in this folder. Name one, or record one with "
                "`uvscope record -- COMMAND`.");
  return newest;
}

unsigned trace_new_origin(void) {
  static unsigned last;
  return ++last;
}

void trace_refuse_format(const char *path, long format, GError **error) {
  g_set_error(error, TRACE_ERROR, 0,
              "%s has trace format %ld, and this uvscope reads only up to format %d. "
              "Read it with a newer uvscope.",
              path, format, TRACE_FORMAT);
}
