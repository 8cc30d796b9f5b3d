#include "ctf_aging.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "ctf_files.h"
#include "ctf_history.h"
#include "ctf_totals.h"
#include "sparse.h"

#define DETAILED_TIME (3600000 * NS_PER_MS)

// A larger file would keep the shim from its sampling for longer while it is folded.
enum { SMALLEST_FILE = 64 << 10, LARGEST_FILE = 2 << 20 };
// Each takes a few milliseconds, and a lowered cap can ask for hundreds.
enum { FOLDS_AT_ONCE = 2 };

// In sixteenths of the cap. What is left is for the small files and for overruns.
enum { DETAIL_SHARE = 5, EVENTS_AND_HISTORY_SHARE = 10, HISTORY_SHARE = 8, EVENTS_SHARE = 2 };

static uint64_t share_of(const struct ctf_writer *writer, unsigned sixteenths) {
  return writer->size_cap / 16 * sixteenths;
}

void ctf_set_cap(struct ctf_writer *writer, uint64_t size_cap) {
  uint64_t limit = fold_most(SMALLEST_FILE, fold_least(size_cap / 64, LARGEST_FILE));
  writer->size_cap = size_cap;
  writer->events.file_limit = size_cap >= CTF_NO_CAP ? size_cap : limit;
  writer->history.stream.file_limit = limit;
  writer->detail.file_limit = share_of(writer, DETAIL_SHARE) / CTF_DETAIL_FILES;
}

static void note_dropped(struct ctf_writer *writer, uint64_t until) {
  writer->detail_since = fold_most(until, writer->detail_since);
}

static uint64_t older_detail_size(const struct ctf_writer *writer) {
  uint64_t size = 0;
  for (unsigned number = writer->oldest_detail; number < writer->detail.number; number++)
    size += writer->detail_sizes[number % CTF_DETAIL_FILES];
  return size;
}

void ctf_rotate_detail(struct ctf_writer *writer) {
  struct ctf_stream *stream = &writer->detail;
  if (stream->buffer.offset + PACKET_MAX > stream->file_limit) {
    writer->detail_sizes[stream->number % CTF_DETAIL_FILES] = stream->buffer.offset;
    ctf_start_next_file(stream);
    writer->detail_starts[stream->number % CTF_DETAIL_FILES] = stream->buffer.last_timestamp;
  }
  while (stream->number - writer->oldest_detail >= CTF_DETAIL_FILES ||
         older_detail_size(writer) + stream->file_limit > share_of(writer, DETAIL_SHARE)) {
    ctf_remove_file(writer, CTF_DETAIL_PREFIX, writer->oldest_detail++);
    note_dropped(writer, writer->detail_starts[writer->oldest_detail % CTF_DETAIL_FILES]);
  }
}

struct stream_output {
  struct ctf_writer *writer;
  struct ctf_stream *stream;
};

// After a loss nothing more is written, so that a reader meets the start of the attempt first.
static void append(void *context, const uint8_t *record) {
  const struct stream_output *output = context;
  if (!packet_buffer_has_room(&output->stream->buffer, record))
    ctf_flush_stream(output->writer, output->stream);
  if (!output->stream->lost)
    packet_buffer_add(&output->stream->buffer, record);
}

static int open_to_read(struct ctf_writer *writer, const char *prefix, unsigned number) {
  return openat(writer->folder.fd, ctf_file_name(prefix, number).text,
                O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

// A file, after the sum of all before it.
static bool read_input(struct ctf_writer *writer, const char *sum_prefix, const char *prefix,
                       unsigned number, struct fold_input *input) {
  *input = (struct fold_input){0};
  if (ctf_hold_folder(writer))
    return false;
  int sum = number ? open_to_read(writer, sum_prefix, number - 1) : -1;
  int file = open_to_read(writer, prefix, number);
  bool is_read = (sum >= 0 || !number) && file >= 0 && fold_input_read(input, sum, file);
  if (sum >= 0)
    close(sum);
  if (file >= 0)
    close(file);
  return is_read;
}

typedef uint64_t fold_function(struct ctf_writer *, const struct fold_input *, struct fold_output);

// The new sum appears whole, by a rename, before what it replaces is removed. Returns the last
// instant that it covers, or 0.
static uint64_t replace_sum(struct ctf_writer *writer, const char *sum_prefix, const char *prefix,
                            unsigned number, const struct fold_input *input, fold_function *fold) {
  static struct ctf_stream stream;
  memset(&stream, 0, offsetof(struct ctf_stream, buffer.data));
  int folder = writer->folder.fd;
  if (ctf_hold(&stream.file, folder, CTF_UNFINISHED_SUM, O_WRONLY | O_CREAT | O_EXCL))
    return 0;
  uint64_t until = fold(writer, input,
                        (struct fold_output){append, &(struct stream_output){writer, &stream}, 0});
  ctf_flush_stream(writer, &stream);
  ctf_release(&stream.file);
  if (!until || stream.lost ||
      renameat(folder, CTF_UNFINISHED_SUM, folder, ctf_file_name(sum_prefix, number).text) != 0) {
    unlinkat(folder, CTF_UNFINISHED_SUM, 0);
    return 0;
  }
  ctf_remove_file(writer, prefix, number);
  if (number)
    ctf_remove_file(writer, sum_prefix, number - 1);
  return until;
}

static void forget_numbers(struct ctf_history *history) {
  if (history->numbers)
    munmap(history->numbers, sizeof *history->numbers);
  history->numbers = NULL;
}

void ctf_aging_release(struct ctf_writer *writer) {
  forget_numbers(&writer->history);
  ctf_release(&writer->history.stream.file);
}

// A reader takes no stretch of an events file that the totals do not cover yet. So the totals'
// rename is the one step by which the file's time passes from the events to the history.
static uint64_t fold_events(struct ctf_writer *writer, const struct fold_input *input,
                            struct fold_output totals) {
  struct ctf_history *history = &writer->history;
  struct ctf_stream *stream = &history->stream;
  // Whatever a failed attempt left goes first.
  if (ctf_hold_stream(writer, stream) || ftruncate(stream->file.fd, (off_t)stream->buffer.offset))
    return 0;
  if (!history->numbers)
    history->first_number = FIRST_HISTORY_NUMBER + history->last_number;
  if (!history->numbers && !(history->numbers = sparse_map(sizeof *history->numbers)))
    return 0;
  struct history_output output = {{append, &(struct stream_output){writer, stream}, 0},
                                  history->numbers,
                                  &history->last_number,
                                  {.events_file = writer->oldest_events,
                                   .first_number = history->first_number,
                                   .is_minute = true}};
  stream->lost = 0;
  uint64_t until = ctf_fold_history(input, &output);
  ctf_flush_stream(writer, stream);
  return until && !stream->lost ? ctf_fold_totals(input, &totals) : 0;
}

static bool fold_oldest_events(struct ctf_writer *writer) {
  struct ctf_history *history = &writer->history;
  struct packet_buffer *buffer = &history->stream.buffer;
  uint64_t before = buffer->offset, timestamp = buffer->last_timestamp;
  struct fold_input input;
  unsigned number = writer->oldest_events;
  uint64_t until =
      read_input(writer, CTF_TOTALS_PREFIX, CTF_EVENTS_PREFIX, number, &input)
          ? replace_sum(writer, CTF_TOTALS_PREFIX, CTF_EVENTS_PREFIX, number, &input, fold_events)
          : 0;
  fold_input_free(&input);
  if (!until) {
    buffer->offset = before;
    buffer->last_timestamp = timestamp;
    forget_numbers(history);
    return false;
  }
  note_dropped(writer, until);
  writer->oldest_events++;
  writer->events_size = fold_between(input.size - input.second, writer->events_size);
  history->size += buffer->offset - before;
  if (buffer->offset >= history->stream.file_limit) {
    ctf_start_next_file(&history->stream);
    forget_numbers(history);
  }
  return true;
}

static uint64_t fold_history(struct ctf_writer *writer, const struct fold_input *input,
                             struct fold_output past) {
  struct history_output output = {past, sparse_map(sizeof *output.numbers),
                                  &writer->history.last_number, .stretch = {0}};
  if (!output.numbers)
    return 0;
  uint64_t until = ctf_fold_history(input, &output);
  munmap(output.numbers, sizeof *output.numbers);
  return until;
}

static bool fold_oldest_history(struct ctf_writer *writer) {
  struct ctf_history *history = &writer->history;
  struct fold_input input;
  unsigned number = history->oldest;
  bool is_folded =
      read_input(writer, CTF_PAST_PREFIX, CTF_HISTORY_PREFIX, number, &input) &&
      replace_sum(writer, CTF_PAST_PREFIX, CTF_HISTORY_PREFIX, number, &input, fold_history);
  fold_input_free(&input);
  if (is_folded) {
    history->oldest++;
    history->size = fold_between(input.size - input.second, history->size);
  }
  return is_folded;
}

static bool is_oldest_events_old(struct ctf_writer *writer) {
  struct packet_header next = {0};
  int fd = ctf_hold_folder(writer)
               ? -1
               : open_to_read(writer, CTF_EVENTS_PREFIX, writer->oldest_events + 1);
  bool is_read = fd >= 0 && pread(fd, &next, sizeof next, 0) == sizeof next;
  if (fd >= 0)
    close(fd);
  return is_read && next.timestamp_begin + DETAILED_TIME < writer->events.buffer.last_timestamp;
}

static bool are_events_due(struct ctf_writer *writer) {
  uint64_t size = writer->events_size + writer->events.file_limit;
  return writer->oldest_events < writer->events.number && size > share_of(writer, EVENTS_SHARE) &&
         (size + writer->history.size > share_of(writer, EVENTS_AND_HISTORY_SHARE) ||
          is_oldest_events_old(writer));
}

static bool is_history_due(const struct ctf_writer *writer) {
  return writer->history.oldest < writer->history.stream.number &&
         writer->history.size > share_of(writer, HISTORY_SHARE);
}

// After a failure, such as a full disk, the next try waits for the next file.
static void age(struct ctf_writer *writer) {
  for (int i = 0; i < FOLDS_AT_ONCE && writer->is_aging; i++)
    writer->is_aging = is_history_due(writer)
                           ? fold_oldest_history(writer)
                           : are_events_due(writer) && fold_oldest_events(writer);
}

// A span's samples should be in the file that has its end, unless it goes on and on.
bool ctf_rotate_events(struct ctf_writer *writer) {
  struct ctf_stream *events = &writer->events;
  bool is_full = events->buffer.offset >=
                 events->file_limit + (writer->has_open_span ? events->file_limit / 2 : 0);
  writer->has_open_span = false;
  if (is_full) {
    writer->events_size += events->buffer.offset;
    ctf_start_next_file(events);
    ctf_hold_stream(writer, events);
    writer->is_aging = true;
  }
  age(writer);
  return is_full;
}
