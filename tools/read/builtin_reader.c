#include "read/builtin_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctf_layout.h"
#include "read/progress.h"

enum { WINDOW = 4 * PACKET_MAX };

struct stream {
  char *path;
  long order;
  uint64_t offset;
  bool is_damaged;
};

struct builtin_reader {
  char *folder;
  unsigned origin;
  uint64_t identity;
  bool has_identity;
  GArray *streams;
};

bool builtin_is_stream(const char *path) {
  struct packet_header header = {0};
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool is_stream =
      fd >= 0 && pread(fd, &header, sizeof header, 0) == sizeof header && header.magic == CTF_MAGIC;
  if (fd >= 0)
    close(fd);
  return is_stream;
}

static void stream_clear(void *stream) {
  g_free(((struct stream *)stream)->path);
}

struct builtin_reader *builtin_reader_new(const char *folder) {
  struct builtin_reader *reader = g_new0(struct builtin_reader, 1);
  reader->folder = g_strdup(folder);
  reader->origin = trace_new_origin();
  reader->streams = g_array_new(false, false, sizeof(struct stream));
  g_array_set_clear_func(reader->streams, stream_clear);
  struct stream events = {.path = g_build_filename(folder, CTF_EVENTS_FILE, NULL), .order = -1};
  g_array_append_val(reader->streams, events);
  return reader;
}

void builtin_reader_free(struct builtin_reader *reader) {
  g_array_unref(reader->streams);
  g_free(reader->folder);
  g_free(reader);
}

static struct stream *stream_at(const struct builtin_reader *reader, guint index) {
  return &g_array_index(reader->streams, struct stream, index);
}

static int compare_streams(const void *a, const void *b) {
  long first = ((const struct stream *)a)->order;
  long second = ((const struct stream *)b)->order;
  return (first > second) - (first < second);
}

static void find_new_streams(struct builtin_reader *reader) {
  long last_known = stream_at(reader, reader->streams->len - 1)->order;
  g_autoptr(GDir) listing = g_dir_open(reader->folder, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    if (!g_str_has_prefix(name, CTF_DETAIL_PREFIX))
      continue;
    struct stream stream = {.order = strtol(name + strlen(CTF_DETAIL_PREFIX), NULL, 10)};
    if (stream.order <= last_known)
      continue;
    stream.path = g_build_filename(reader->folder, name, NULL);
    g_array_append_val(reader->streams, stream);
  }
  g_array_sort(reader->streams, compare_streams);
}

uint64_t builtin_reader_unread(struct builtin_reader *reader) {
  find_new_streams(reader);
  uint64_t total = 0;
  for (guint i = 0; i < reader->streams->len; i++) {
    const struct stream *stream = stream_at(reader, i);
    GStatBuf status;
    if (g_stat(stream->path, &status) == 0 && (uint64_t)status.st_size > stream->offset)
      total += status.st_size - stream->offset;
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

static bool read_records(struct builtin_reader *reader, const uint8_t *records, size_t size,
                         const struct event_sink *sink) {
  struct record_header header;
  for (size_t at = 0; at < size; at += header.size) {
    if (size - at < sizeof header)
      return false;
    memcpy(&header, records + at, sizeof header);
    if (header.size < sizeof header || header.size > size - at)
      return false;
    if (header.id >= EVENT_COUNT || !(sink->wanted >> header.id & 1))
      continue;
    struct event event;
    if (!event_decode(&event, header.id, records + at + sizeof header, header.size - sizeof header))
      return false;
    if (!reader->has_identity) // any number serves if the first packet, which says it, is gone
      reader->identity = event.id == EVENT_process ? event.as.process.identity : reader->origin;
    reader->has_identity = true;
    sink->on_event(sink->context, reader->origin, reader->identity, &event);
  }
  return true;
}

enum verdict { PACKET_WHOLE, PACKET_CUT, PACKET_BAD };

static enum verdict judge_packet(const uint8_t *data, size_t available,
                                 struct packet_header *header) {
  if (available < sizeof *header)
    return PACKET_CUT;
  memcpy(header, data, sizeof *header);
  uint64_t size = header->packet_bits / 8;
  if (header->magic != CTF_MAGIC || header->content_bits != header->packet_bits ||
      size < sizeof *header || size > PACKET_MAX)
    return PACKET_BAD;
  if (size > available)
    return PACKET_CUT;
  return packet_checksum(data + sizeof *header, size - sizeof *header) == header->checksum
             ? PACKET_WHOLE
             : PACKET_BAD;
}

// Where the next packet might start. The last few bytes may be the beginning of its magic number.
static size_t skip_damage(const uint8_t *data, size_t size) {
  uint32_t magic = CTF_MAGIC;
  const uint8_t *next = memmem(data + 1, size - 1, &magic, sizeof magic);
  return next ? (size_t)(next - data) : size - (sizeof magic - 1);
}

// Returns the format of a packet that is too new to read, or 0.
static uint32_t read_window(struct builtin_reader *reader, struct stream *stream,
                            const uint8_t *data, size_t size, const struct event_sink *sink) {
  struct packet_header header;
  enum verdict verdict;
  while ((verdict = judge_packet(data, size, &header)) != PACKET_CUT) {
    if (verdict == PACKET_WHOLE && header.format > TRACE_FORMAT)
      return header.format;
    size_t used = verdict == PACKET_WHOLE ? header.packet_bits / 8 : skip_damage(data, size);
    if (verdict == PACKET_BAD ||
        !read_records(reader, data + sizeof header, used - sizeof header, sink))
      note_damage(stream, sink, "corrupted");
    data += used;
    size -= used;
    stream->offset += used;
  }
  return 0;
}

// Only up to the size that the file had at the start, so that a busy writer cannot keep us here.
static uint32_t read_stream(struct builtin_reader *reader, struct stream *stream, int fd,
                            const struct event_sink *sink) {
  static uint8_t window[WINDOW];
  struct stat status;
  uint64_t end = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  while (stream->offset < end) {
    uint64_t start = stream->offset;
    ssize_t size = pread(fd, window, sizeof window, (off_t)start);
    uint32_t too_new = size > 0 ? read_window(reader, stream, window, size, sink) : 0;
    if (too_new)
      return too_new;
    if (stream->offset == start) {
      // The size grows page by page while a packet is being written.
      g_usleep(1000);
      if (fstat(fd, &status) == 0 && (uint64_t)status.st_size <= start + MAX(size, 0))
        note_damage(stream, sink, "cut short");
      break;
    }
    progress_advance(stream->offset - start);
  }
  return 0;
}

bool builtin_reader_read(struct builtin_reader *reader, const struct event_sink *sink,
                         GError **error) {
  const uint32_t detail =
      EVENT_BIT(job) | EVENT_BIT(short_job) | EVENT_BIT(short_span) | EVENT_BIT(poll);
  for (guint i = 0; i < reader->streams->len && (i == 0 || (sink->wanted & detail)); i++) {
    struct stream *stream = stream_at(reader, i);
    int fd = open(stream->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
      if (i == 0 || errno != ENOENT)
        note_damage(stream, sink, g_strerror(errno));
      continue;
    }
    uint32_t too_new = read_stream(reader, stream, fd, sink);
    close(fd);
    if (too_new) {
      trace_refuse_format(reader->folder, too_new, error);
      return false;
    }
  }
  return true;
}
