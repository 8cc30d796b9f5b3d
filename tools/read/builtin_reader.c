#include "read/builtin_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "ctf_layout.h"
#include "read/progress.h"

// A file counts as before a window only by this much, so that what leads up to it is read.
#define WINDOW_MARGIN 10000000000U

#define STATE_EVENTS                                                                               \
  (EVENT_BIT(process) | EVENT_BIT(gap) | EVENT_BIT(heartbeat) | EVENT_BIT(loop) |                  \
   EVENT_BIT(loop_summary) | EVENT_BIT(job_kind) | EVENT_BIT(pool_summary) | EVENT_BIT(open_job) | \
   EVENT_BIT(stretch))
#define STACK_EVENTS (EVENT_BIT(module) | EVENT_BIT(frame) | EVENT_BIT(stack))

// Each false start can cost a packet's checksum, so a file of nothing else is given up on.
enum { WINDOW = 4 * PACKET_MAX, BAD_PACKETS_MAX = 1000 };

// One file of a series.
struct stream {
  char *path;
  long number;
  uint64_t offset;
  bool may_be_empty;
  bool is_damaged;
  unsigned bad_packets;
  uint64_t next_begins; // the first timestamp of the next file, or 0 if that is not known
};

// Only the stretches of these events files are passed on.
struct history_reading {
  long first, last;
  long reached; // that of the stretch being read
};

struct builtin_reader {
  char *folder;
  unsigned origin;
  uint64_t identity;
  bool has_identity;
  uint64_t latest;      // the timestamp of the last record
  uint64_t stale_until; // while the tail is read: earlier records of it are among the events
  bool has_ended;       // its process has exited, and all is read
  struct stream events; // where each series has got to
  struct stream detail;
  uint32_t wanted;                 // of the packet being read
  struct history_reading *history; // while that is read
  gint64 grown_at;      // for a follower: when the events last grew, by the monotonic clock
  bool has_been_silent; // since then
};

static int compare_numbers(const void *a, const void *b) {
  return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static GArray *list_series(const char *folder, const char *prefix, long first) {
  GArray *numbers = g_array_new(false, false, sizeof(long));
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    gint64 number;
    if (g_str_has_prefix(name, prefix) &&
        g_ascii_string_to_signed(name + strlen(prefix), 10, first, G_MAXINT, &number, NULL))
      g_array_append_vals(numbers, &(long){number}, 1);
  }
  g_array_sort(numbers, compare_numbers);
  return numbers;
}

static char *path_of(const char *folder, const char *prefix, long number) {
  return g_strdup_printf("%s/%s%ld", folder, prefix, number);
}

static long last_of(const GArray *numbers) {
  return numbers->len ? g_array_index(numbers, long, numbers->len - 1) : -1;
}

double builtin_last_written(const char *folder) {
  g_autoptr(GArray) numbers = list_series(folder, CTF_EVENTS_PREFIX, 0);
  g_autofree char *path = path_of(folder, CTF_EVENTS_PREFIX, last_of(numbers));
  GStatBuf status;
  return g_stat(path, &status) == 0
             ? (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9
             : 0;
}

bool builtin_has_packets(const char *folder) {
  g_autoptr(GArray) numbers = list_series(folder, CTF_EVENTS_PREFIX, 0);
  if (!numbers->len)
    return false;
  g_autofree char *path = path_of(folder, CTF_EVENTS_PREFIX, g_array_index(numbers, long, 0));
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0)
    return false;
  g_autofree uint8_t *packet = g_malloc(PACKET_MAX);
  ssize_t size = pread(fd, packet, PACKET_MAX, 0);
  close(fd);
  return packet_judge(packet, MAX(size, 0), &(struct packet_header){0}) == PACKET_WHOLE;
}

bool builtin_is_removed(const char *folder) {
  g_autofree char *mark = g_build_filename(folder, CTF_REMOVED_FILE, NULL);
  return access(mark, F_OK) == 0;
}

// Since it was found.
static bool has_vanished(const struct builtin_reader *reader) {
  return builtin_is_removed(reader->folder) || access(reader->folder, F_OK) != 0;
}

// 0 if it has none.
static uint64_t first_timestamp(const char *folder, const char *prefix, long number) {
  g_autofree char *path = path_of(folder, prefix, number);
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0)
    return 0;
  g_autofree uint8_t *packet = g_malloc(PACKET_MAX);
  struct packet_header header;
  ssize_t size = pread(fd, packet, PACKET_MAX, 0);
  close(fd);
  return packet_judge(packet, MAX(size, 0), &header) == PACKET_WHOLE ? header.timestamp_begin : 0;
}

struct builtin_reader *builtin_reader_new(const char *folder) {
  struct builtin_reader *reader = g_new0(struct builtin_reader, 1);
  reader->folder = g_strdup(folder);
  reader->origin = trace_new_origin();
  return reader;
}

bool builtin_reader_has_ended(const struct builtin_reader *reader) {
  return reader->has_ended;
}

void builtin_reader_free(struct builtin_reader *reader) {
  g_free(reader->folder);
  g_free(reader);
}

uint64_t builtin_reader_size(const struct builtin_reader *reader) {
  uint64_t total = 0;
  g_autoptr(GDir) listing = g_dir_open(reader->folder, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *path = g_build_filename(reader->folder, name, NULL);
    GStatBuf status;
    total += g_stat(path, &status) == 0 ? status.st_size : 0;
  }
  return total;
}

static void note_damage(struct stream *stream, const struct event_sink *sink, const char *how) {
  if (stream->is_damaged || !sink->on_damage)
    return;
  stream->is_damaged = true;
  g_autofree char *description =
      g_strdup_printf("%s: %s at byte %" G_GUINT64_FORMAT, stream->path, how, stream->offset);
  sink->on_damage(sink->context, description);
}

static bool is_before_window(const struct builtin_reader *reader, uint64_t instant,
                             int64_t wall_offset, const struct event_sink *sink) {
  return instant && sink->window_start && reader->has_identity &&
         instant + WINDOW_MARGIN < sink->window_start(sink->context, reader->identity, wall_offset);
}

// What follows the stretches that the totals cover is a fold that is not finished, or never was.
static bool has_read_enough(const struct builtin_reader *reader, const struct event_sink *sink) {
  return (sink->wants_first_only && reader->has_identity) ||
         (reader->history && reader->history->reached > reader->history->last);
}

static bool is_wanted(struct builtin_reader *reader, const struct record_cursor *records) {
  struct history_reading *history = reader->history;
  unsigned id = records->header.id;
  struct event event;
  if (history && id == EVENT_stretch && record_decode(records, &event))
    history->reached = event.as.stretch.events_file;
  if (id >= EVENT_COUNT || !(reader->wanted >> id & 1) ||
      records->header.timestamp < reader->stale_until)
    return false;
  return !history ||
         (history->reached <= history->last &&
          (history->reached >= history->first || !reader->has_identity || STACK_EVENTS >> id & 1));
}

static bool read_records(struct builtin_reader *reader, struct record_cursor records,
                         const struct event_sink *sink) {
  while (record_next(&records)) {
    reader->latest = records.header.timestamp;
    if (!is_wanted(reader, &records))
      continue;
    struct event event;
    if (!record_decode(&records, &event))
      return false;
    if (!reader->has_identity) // any number serves if the first packet, which says it, is gone
      reader->identity = event.id == EVENT_process ? event.as.process.identity : reader->origin;
    reader->has_identity = true;
    reader->has_ended =
        event.id == EVENT_heartbeat ? event.as.heartbeat.ending == ENDING_EXIT : reader->has_ended;
    sink->on_event(sink->context, reader->origin, reader->identity, &event);
  }
  return records.left == 0;
}

// Where the next packet might start. The last few bytes may be the beginning of its magic number.
static size_t skip_damage(const uint8_t *data, size_t size) {
  uint32_t magic = CTF_MAGIC;
  const uint8_t *next = memmem(data + 1, size - 1, &magic, sizeof magic);
  return next ? (size_t)(next - data) : size - (sizeof magic - 1);
}

static void read_window(struct builtin_reader *reader, struct stream *stream, const uint8_t *data,
                        size_t size, const struct event_sink *sink) {
  struct packet_header header;
  enum packet_verdict verdict;
  while (stream->bad_packets < BAD_PACKETS_MAX && !has_read_enough(reader, sink) &&
         (verdict = packet_judge(data, size, &header)) != PACKET_CUT) {
    bool is_early = is_before_window(reader, stream->next_begins, 0, sink);
    reader->wanted = sink->wanted & (is_early ? STATE_EVENTS : UINT32_MAX);
    stream->bad_packets += verdict == PACKET_BAD;
    size_t used = verdict == PACKET_WHOLE ? header.packet_bits / 8 : skip_damage(data, size);
    if (verdict == PACKET_BAD || !read_records(reader, packet_records(data, &header), sink))
      note_damage(stream, sink, "corrupted");
    else if (header.offset != stream->offset)
      note_damage(stream, sink, "packets lost, repeated or out of order");
    data += used;
    size -= used;
    stream->offset += used;
  }
}

// A process writes its first packet just after it makes the file, so a new file is waited for.
static bool stays_empty(int fd, struct stat *status) {
  while (status->st_size == 0 && labs(time(NULL) - status->st_mtime) <= 1 && fstat(fd, status) == 0)
    g_usleep(1000);
  return status->st_size == 0;
}

// Only up to the size that the file had at the start, so that a busy writer cannot keep us here.
static void read_file(struct builtin_reader *reader, struct stream *stream, int fd,
                      const struct event_sink *sink) {
  static uint8_t window[WINDOW];
  struct stat status;
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
    note_damage(stream, sink, "not a regular file");
    return;
  }
  if (!stream->may_be_empty && stays_empty(fd, &status))
    note_damage(stream, sink, "empty");
  uint64_t end = status.st_size;
  while (stream->offset < end && stream->bad_packets < BAD_PACKETS_MAX &&
         !has_read_enough(reader, sink)) {
    uint64_t start = stream->offset;
    ssize_t size = pread(fd, window, sizeof window, (off_t)start);
    if (size > 0)
      read_window(reader, stream, window, size, sink);
    if (stream->offset == start) {
      // The size grows page by page while a packet is being written.
      g_usleep(1000);
      if (fstat(fd, &status) == 0 && (uint64_t)status.st_size <= start + MAX(size, 0))
        note_damage(stream, sink, "cut short");
      return;
    }
    progress_advance(stream->offset - start);
  }
}

static long last_in_series(const char *folder, const char *prefix, long first) {
  g_autoptr(GArray) numbers = list_series(folder, prefix, first);
  return last_of(numbers);
}

// Whether the writer has folded this file away, so that another has its time.
static bool was_folded(const struct builtin_reader *reader, const char *prefix, long number) {
  bool is_sum = g_str_equal(prefix, CTF_TOTALS_PREFIX) || g_str_equal(prefix, CTF_PAST_PREFIX);
  return !g_str_equal(prefix, CTF_HISTORY_PREFIX) &&
         last_in_series(reader->folder, is_sum ? prefix : CTF_TOTALS_PREFIX, number + is_sum) >= 0;
}

// False if the file was folded.
static bool read_numbered(struct builtin_reader *reader, struct stream *stream, const char *prefix,
                          long number, bool may_be_empty, const struct event_sink *sink) {
  if (number != stream->number)
    *stream = (struct stream){.number = number};
  stream->may_be_empty = may_be_empty;
  stream->next_begins =
      sink->window_start ? first_timestamp(reader->folder, prefix, number + 1) : 0;
  if (stream == &reader->detail && is_before_window(reader, stream->next_begins, 0, sink))
    return true;
  g_autofree char *path = stream->path = path_of(reader->folder, prefix, number);
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  int error = fd < 0 ? errno : 0;
  // At the size cap old detail just goes.
  bool is_gone =
      error == ENOENT && (stream == &reader->detail || was_folded(reader, prefix, number));
  if (fd >= 0) {
    if (g_str_equal(prefix, CTF_TOTALS_PREFIX) && reader->has_identity && sink->on_totals)
      sink->on_totals(sink->context, reader->origin, reader->identity);
    read_file(reader, stream, fd, sink);
    close(fd);
  } else if (!is_gone && (reader->has_identity || !has_vanished(reader))) {
    note_damage(stream, sink, g_strerror(error));
  }
  stream->path = NULL;
  return !is_gone;
}

struct peek {
  const struct event_sink *sink;
  struct heartbeat_event heartbeat;
};

static void peek_event(void *context, unsigned origin, uint64_t source, const struct event *event) {
  struct peek *peek = context;
  if (event->id == EVENT_heartbeat)
    peek->heartbeat = event->as.heartbeat;
  else
    peek->sink->on_event(peek->sink->context, origin, source, event);
}

// To find out, it tells the sink who the process is, which does no harm twice.
static bool are_totals_enough(const struct builtin_reader *reader, long number,
                              const struct event_sink *sink) {
  if (sink->on_totals || sink->wants_first_only || sink->wants_ends_only)
    return true;
  if (reader->has_identity || !sink->window_start)
    return false;
  struct builtin_reader copy = *reader;
  struct peek peek = {.sink = sink};
  read_numbered(&copy, &(struct stream){0}, CTF_TOTALS_PREFIX, number, true,
                &(struct event_sink){EVENT_BIT(process) | EVENT_BIT(heartbeat), &peek,
                                     .on_event = peek_event});
  return is_before_window(&copy, peek.heartbeat.time, peek.heartbeat.wall_offset, sink);
}

// Where it is not, as in format 1, the totals serve.
static bool is_history_whole(long past, const GArray *files) {
  return files->len && last_of(files) == past + (long)files->len;
}

// From the next events file up to `last`. False if the writer was quicker.
static bool read_history(struct builtin_reader *reader, long last, long past, const GArray *files,
                         const struct event_sink *sink) {
  struct history_reading history = {reader->events.number, last, .reached = -1};
  reader->history = &history;
  bool is_read = past < 0 || reader->has_identity ||
                 read_numbered(reader, &(struct stream){0}, CTF_PAST_PREFIX, past, false, sink);
  for (guint i = 0; is_read && i < files->len && !has_read_enough(reader, sink); i++)
    read_numbered(reader, &(struct stream){0}, CTF_HISTORY_PREFIX, g_array_index(files, long, i),
                  true, sink);
  reader->history = NULL;
  g_autofree char *path = path_of(reader->folder, CTF_HISTORY_PREFIX, past + (long)files->len + 1);
  if (is_read && history.reached < last)
    note_damage(&(struct stream){.path = path}, sink, "missing, or the file before it cut short");
  return is_read;
}

// The time of the events files that are gone, from the history or else from the totals.
static bool read_folded(struct builtin_reader *reader, const struct event_sink *sink) {
  long last = last_in_series(reader->folder, CTF_TOTALS_PREFIX, reader->events.number);
  if (last < 0)
    return true;
  long past = last_in_series(reader->folder, CTF_PAST_PREFIX, 0);
  g_autoptr(GArray) files = list_series(reader->folder, CTF_HISTORY_PREFIX, past + 1);
  bool is_by_history = !are_totals_enough(reader, last, sink) &&
                       (is_history_whole(past, files) || reader->has_identity);
  if (is_by_history
          ? !read_history(reader, last, past, files, sink)
          : !read_numbered(reader, &(struct stream){0}, CTF_TOTALS_PREFIX, last, false, sink))
    return false;
  reader->events = (struct stream){.number = last + 1};
  return true;
}

static bool read_events_files(struct builtin_reader *reader, const struct event_sink *sink) {
  g_autoptr(GArray) numbers = list_series(reader->folder, CTF_EVENTS_PREFIX, reader->events.number);
  long expected = reader->events.number;
  if (!numbers->len)
    g_array_append_val(numbers, expected);
  for (guint i = 0; i < numbers->len && !has_read_enough(reader, sink); i++) {
    long number = g_array_index(numbers, long, i);
    bool may_be_just_begun = number > 0 && number == last_of(numbers);
    bool is_passed_over = sink->wants_ends_only && reader->has_identity && i + 2 < numbers->len;
    // The first of these fails, and says which file is missing.
    if (!is_passed_over &&
        ((number != expected &&
          !read_numbered(reader, &reader->events, CTF_EVENTS_PREFIX, expected, false, sink)) ||
         !read_numbered(reader, &reader->events, CTF_EVENTS_PREFIX, number, may_be_just_begun,
                        sink)))
      return false;
    expected = number + 1;
  }
  return true;
}

// What is folded comes first, and again whenever the writer has folded the next file before it was
// read.
static void read_events(struct builtin_reader *reader, const struct event_sink *sink) {
  enum { ATTEMPTS = 8 };
  bool is_read = reader->has_identity && read_events_files(reader, sink);
  for (int i = 0; !is_read && i < ATTEMPTS; i++)
    is_read = read_folded(reader, sink) && read_events_files(reader, sink);
}

static bool is_whole_packets(const uint8_t *data, size_t size) {
  struct packet_header header;
  size_t at = 0;
  while (packet_judge(data + at, size - at, &header) == PACKET_WHOLE && header.offset == at)
    at += header.packet_bits / 8;
  return at == size;
}

// The writer may empty the file at any moment, so it is copied at one go.
static GBytes *copy_file(const char *path, size_t capacity) {
  enum { ATTEMPTS = 3 };
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0)
    return NULL;
  uint8_t *data = g_malloc(capacity);
  ssize_t size = pread(fd, data, capacity, 0);
  for (int i = 1; i < ATTEMPTS && size > 0 && !is_whole_packets(data, size); i++) {
    g_usleep(1000);
    size = pread(fd, data, capacity, 0);
  }
  close(fd);
  return g_bytes_new_take(data, MAX(size, 0));
}

static void read_copy(struct builtin_reader *reader, char *path, GBytes *copy,
                      const struct event_sink *sink) {
  struct stream stream = {.path = path};
  gsize size;
  const uint8_t *data = g_bytes_get_data(copy, &size);
  if (size)
    read_window(reader, &stream, data, size, sink);
  if (reader->has_identity && stream.offset < size && !has_read_enough(reader, sink))
    note_damage(&stream, sink, "cut short");
}

// These two are copied before the events are read, and passed on after them. What was summed in
// between is then in both, and the analyzer takes it once. A follower could not take a tail back.
static void read_to_end(struct builtin_reader *reader, const struct event_sink *sink) {
  g_autofree char *tail_path = path_of(reader->folder, CTF_TAIL_PREFIX, 0);
  g_autoptr(GBytes) tail = sink->on_totals ? NULL : copy_file(tail_path, CTF_TAIL_MAX);
  g_autofree char *path = path_of(reader->folder, CTF_RECENT_PREFIX, 0);
  g_autoptr(GBytes) recent = copy_file(path, CTF_RECENT_MAX);
  int error = errno;
  read_events(reader, sink);
  if (reader->has_ended)
    return;
  reader->stale_until = reader->latest;
  if (tail) // format 1 has none
    read_copy(reader, tail_path, tail, sink);
  reader->stale_until = 0;
  if (recent)
    read_copy(reader, path, recent, sink);
  else if (reader->has_identity)
    note_damage(&(struct stream){.path = path}, sink, g_strerror(error));
}

// Silent for longer than any hold: if the process goes on after all, its first period ends that
// one.
static void follow_events(struct builtin_reader *reader, const struct event_sink *sink) {
  struct stream before = reader->events;
  read_events(reader, sink);
  gint64 now = g_get_monotonic_time();
  if (!reader->grown_at) { // the wall clock can be set, so it dates only what came before us
    reader->grown_at =
        now - g_get_real_time() + (gint64)(builtin_last_written(reader->folder) * 1e6);
  } else if (reader->events.offset != before.offset || reader->events.number != before.number) {
    reader->grown_at = now;
    reader->has_been_silent = false;
  }
  if (reader->has_ended || reader->has_been_silent ||
      now - reader->grown_at <= (gint64)CTF_LONGEST_HOLD / 1000)
    return;
  reader->has_been_silent = true;
  read_to_end(reader, sink);
}

void builtin_reader_read(struct builtin_reader *reader, const struct event_sink *sink) {
  if (reader->has_ended)
    return;
  if (sink->on_totals)
    follow_events(reader, sink);
  else
    read_to_end(reader, sink);
  g_autoptr(GArray) numbers = list_series(reader->folder, CTF_DETAIL_PREFIX, reader->detail.number);
  for (guint i = 0; i < numbers->len && (sink->wanted & DETAIL_EVENTS); i++)
    read_numbered(reader, &reader->detail, CTF_DETAIL_PREFIX, g_array_index(numbers, long, i), true,
                  sink);
}
