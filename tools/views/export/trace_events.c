#include "views/export/trace_events.h"

#include <inttypes.h>

#include "summary/wording.h"

// Above any real pid or thread id. Tracks are not threads, and two hosts can share a pid.
enum { FIRST_MADE_UP_ID = 1 << 23 };

static guint hash_track(const void *key) {
  const struct track *track = key;
  return g_direct_hash(track->process) * 31 + track->number * 8 + track->kind;
}

static gboolean is_same_track(const void *a, const void *b) {
  const struct track *first = a;
  const struct track *second = b;
  return first->process == second->process && first->kind == second->kind &&
         first->number == second->number;
}

static unsigned pid_of(const struct event_writer *writer, const struct process *process) {
  unsigned pid = GPOINTER_TO_UINT(g_hash_table_lookup(writer->pids, process));
  if (pid)
    return pid;
  bool is_free = process->pid && g_hash_table_add(writer->taken, GUINT_TO_POINTER(process->pid));
  pid = is_free ? process->pid : 2 * FIRST_MADE_UP_ID + g_hash_table_size(writer->pids);
  g_hash_table_insert(writer->pids, (void *)process, GUINT_TO_POINTER(pid));
  return pid;
}

static void begin_record(struct event_writer *writer, char type, unsigned pid, unsigned tid) {
  fprintf(writer->file, "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u",
          writer->has_events ? "," : "{\"otherData\":{\"generator\":\"uvscope\"},\"traceEvents\":[",
          type, pid, tid);
  writer->has_events = true;
}

static void put_metadata(struct event_writer *writer, unsigned pid, unsigned tid, const char *name,
                         json_t *args) {
  begin_record(writer, 'M', pid, tid);
  fprintf(writer->file, ",\"ts\":0,\"cat\":\"__metadata\",\"name\":\"%s\"", name);
  event_end(writer, args);
}

void event_writer_open(struct event_writer *writer, FILE *file) {
  *writer = (struct event_writer){
      .file = file,
      .pids = g_hash_table_new(NULL, NULL),
      .taken = g_hash_table_new(NULL, NULL),
      .tracks = g_hash_table_new_full(hash_track, is_same_track, g_free, NULL),
      .quoted = g_hash_table_new_full(NULL, NULL, NULL, free)};
}

void event_writer_close(struct event_writer *writer, const struct summary *summary) {
  if (summary) {
    FOR_EACH (const struct process_summary, entry, summary->processes) {
      put_metadata(writer, pid_of(writer, entry->process), 0, "process_name",
                   json_pack("{s:s}", "name", say_process(entry->process)));
      int64_t started = process_clock(entry->process, entry->process->start);
      if (started)
        put_metadata(writer, pid_of(writer, entry->process), 0, "process_labels",
                     json_pack("{s:s}", "labels", say("started %s", say_iso(started))));
    }
    fputs("\n]}\n", writer->file);
  }
  g_hash_table_unref(writer->taken);
  g_hash_table_unref(writer->quoted);
  g_hash_table_unref(writer->tracks);
  g_hash_table_unref(writer->pids);
}

static const char *say_track(const struct track *track) {
  static const char *const parts[] = {"stalls", "turns", "polls", "job submits and callbacks"};
  if (track->kind == TRACK_QUEUE)
    return "pool queue";
  if (track->kind == TRACK_WORKER)
    return say("pool worker %u", track->number);
  const struct loop *loop = process_loop(track->process, track->number);
  return say("%s: %s", loop ? say_loop(loop) : "unknown loop", parts[track->kind]);
}

static json_int_t rank_of(const struct track *track) {
  enum { LOOPS_RANKED = 1 << 20, PARTS = 8 };
  json_int_t number = MIN(track->number, LOOPS_RANKED);
  return track->kind < TRACK_QUEUE ? number * PARTS + track->kind
                                   : (LOOPS_RANKED + 1) * PARTS + number;
}

const struct track *event_track(struct event_writer *writer, const struct process *process,
                                enum track_kind kind, uint32_t number) {
  struct track wanted = {process, kind, number,
                         FIRST_MADE_UP_ID + g_hash_table_size(writer->tracks)};
  struct track *track = g_hash_table_lookup(writer->tracks, &wanted);
  if (track)
    return track;
  track = g_memdup2(&wanted, sizeof wanted);
  unsigned pid = pid_of(writer, process);
  put_metadata(writer, pid, track->tid, "thread_name",
               json_pack("{s:s}", "name", say_track(track)));
  put_metadata(writer, pid, track->tid, "thread_sort_index",
               json_pack("{s:I}", "sort_index", rank_of(track)));
  g_hash_table_add(writer->tracks, track);
  return track;
}

static const char *quote(struct event_writer *writer, const char *name) {
  char *quoted = g_hash_table_lookup(writer->quoted, name);
  if (!quoted) {
    json_t *text = json_string(name);
    quoted = json_dumps(text, JSON_ENCODE_ANY);
    json_decref(text);
    g_hash_table_insert(writer->quoted, (void *)name, quoted);
  }
  return quoted;
}

// The format counts in microseconds.
void event_time(struct event_writer *writer, const char *field, int64_t nanoseconds) {
  nanoseconds = MAX(0, nanoseconds);
  fprintf(writer->file, ",\"%s\":%" PRId64 ".%03d", field, nanoseconds / 1000,
          (int)(nanoseconds % 1000));
}

void event_begin(struct event_writer *writer, const struct track *track, char type,
                 const char *category, const char *name, uint64_t instant) {
  begin_record(writer, type, pid_of(writer, track->process), track->tid);
  fprintf(writer->file, ",\"cat\":\"%s\",\"name\":%s", category, quote(writer, name));
  event_time(writer, "ts", (int64_t)(instant - track->process->origin));
}

void event_end(struct event_writer *writer, json_t *args) {
  if (args) {
    char *text = json_dumps(args, JSON_COMPACT | JSON_REAL_PRECISION(15));
    fprintf(writer->file, ",\"args\":%s", text);
    free(text);
    json_decref(args);
  }
  fputc('}', writer->file);
}
