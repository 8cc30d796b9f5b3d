// pprof's profile.proto, gzipped. The numbers in the enums are that file's field numbers.
#include "views/export/pprof.h"

#include <math.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/cli.h"
#include "base/terminal.h"
#include "summary/wording.h"
#include "views/export/formats.h"

enum {
  PROFILE_SAMPLE_TYPE = 1,
  PROFILE_SAMPLE,
  PROFILE_MAPPING,
  PROFILE_LOCATION,
  PROFILE_FUNCTION,
  PROFILE_STRING,
  PROFILE_TIME = 9,
  PROFILE_DURATION,
  PROFILE_PERIOD_TYPE,
  PROFILE_PERIOD,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER, LINE_COLUMN };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_VARINT, WIRE_BYTES = 2 };
enum { ONLY_MAPPING = 1 };

struct pprof {
  GString *bytes;
  GHashTable *strings, *functions, *locations; // each from a text to its number
  bool is_for_fleet;
};

static void put_varint(GString *message, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    g_string_append_c(message, (char)(value | 0x80));
  g_string_append_c(message, (char)value);
}

static void put_number(GString *message, unsigned field, uint64_t value) {
  put_varint(message, field << 3 | WIRE_VARINT);
  put_varint(message, value);
}

// Frees `inner`.
static void put_bytes(GString *message, unsigned field, GString *inner) {
  put_varint(message, field << 3 | WIRE_BYTES);
  put_varint(message, inner->len);
  g_string_append_len(message, inner->str, (gssize)inner->len);
  g_string_free(inner, true);
}

static GString *pair(unsigned first_field, uint64_t first, unsigned second_field, uint64_t second) {
  GString *message = g_string_new(NULL);
  put_number(message, first_field, first);
  put_number(message, second_field, second);
  return message;
}

// Numbers keys from 1, and takes `key` over. True if it is new.
static bool number_key(GHashTable *table, char *key, guint *number) {
  guint known = GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
  *number = known ? known : g_hash_table_size(table) + 1;
  return g_hash_table_insert(table, key, GUINT_TO_POINTER(*number));
}

// pprof prints names to a terminal as they are, so control characters are spelled out.
static guint string_index(struct pprof *encoder, const char *text) {
  g_autofree char *safe = terminal_escape(text);
  guint number;
  if (number_key(encoder->strings, g_strdup(safe), &number))
    put_bytes(encoder->bytes, PROFILE_STRING, g_string_new(safe));
  return number - 1;
}

static guint function_id(struct pprof *encoder, const struct frame *frame) {
  guint name = string_index(encoder, frame->function);
  guint file = string_index(encoder, frame->file ? frame->file : "");
  guint id;
  if (number_key(encoder->functions, g_strdup_printf("%u %u", name, file), &id)) {
    GString *function = pair(FUNCTION_ID, id, FUNCTION_NAME, name);
    put_number(function, FUNCTION_FILE, file);
    put_bytes(encoder->bytes, PROFILE_FUNCTION, function);
  }
  return id;
}

static guint location_id(struct pprof *encoder, const struct frame *frame) {
  guint function = function_id(encoder, frame);
  guint id;
  if (number_key(encoder->locations,
                 g_strdup_printf("%u %u %u", function, frame->line, frame->column), &id)) {
    GString *location = pair(LOCATION_ID, id, LOCATION_MAPPING, ONLY_MAPPING);
    GString *line = pair(LINE_FUNCTION, function, LINE_NUMBER, frame->line);
    if (frame->column)
      put_number(line, LINE_COLUMN, frame->column);
    put_bytes(location, LOCATION_LINE, line);
    put_bytes(encoder->bytes, PROFILE_LOCATION, location);
  }
  return id;
}

static GString *text_pair(struct pprof *encoder, unsigned first_field, const char *first,
                          unsigned second_field, const char *second) {
  guint first_index = string_index(encoder, first);
  return pair(first_field, first_index, second_field, string_index(encoder, second));
}

static void put_label(struct pprof *encoder, GString *sample, const char *key, const char *text) {
  put_bytes(sample, SAMPLE_LABEL, text_pair(encoder, LABEL_KEY, key, LABEL_TEXT, text));
}

static void put_sample(struct pprof *encoder, const struct pprof_source *source,
                       const struct stack_time *entry) {
  GString *sample = g_string_new(NULL);
  GString *locations = g_string_new(NULL);
  GString *values = g_string_new(NULL);
  for (size_t i = 0; i < entry->stack->depth; i++)
    if (stack_draws(entry->stack, i))
      put_varint(locations, location_id(encoder, &entry->stack->frames[i]));
  put_varint(values, (uint64_t)CLAMP(round(entry->time), 0, 9e18));
  put_bytes(sample, SAMPLE_LOCATIONS, locations);
  put_bytes(sample, SAMPLE_VALUES, values);
  put_label(encoder, sample, "program", source->program);
  if (!encoder->is_for_fleet) {
    put_label(encoder, sample, "pid", say("%u", source->pid));
    put_label(encoder, sample, "thread", say("%u", source->tid));
  }
  put_label(encoder, sample, "loop", role_names[source->role]);
  if (entry->request && (entry->request->method || !encoder->is_for_fleet))
    put_label(encoder, sample, entry->request->method ? "route" : "trigger", entry->request->name);
  put_bytes(encoder->bytes, PROFILE_SAMPLE, sample);
}

static void put_header(struct pprof *encoder, const char *type) {
  string_index(encoder, ""); // which must be the first
  put_bytes(encoder->bytes, PROFILE_SAMPLE_TYPE,
            text_pair(encoder, VALUE_TYPE, type, VALUE_UNIT, "nanoseconds"));
  // Says that the names are final, so that pprof looks for no binary.
  GString *mapping = pair(MAPPING_ID, ONLY_MAPPING, MAPPING_HAS_FUNCTIONS, true);
  put_number(mapping, MAPPING_HAS_FILES, true);
  put_number(mapping, MAPPING_HAS_LINES, true);
  put_bytes(encoder->bytes, PROFILE_MAPPING, mapping);
  // Pyroscope and Parca name a series after the period's type too.
  put_bytes(encoder->bytes, PROFILE_PERIOD_TYPE,
            text_pair(encoder, VALUE_TYPE, type, VALUE_UNIT, "nanoseconds"));
  put_number(encoder->bytes, PROFILE_PERIOD, 1);
}

// The name in the gzip header is how a later export knows the file for one of ours.
static bool write_gzipped(const GString *bytes, FILE *file) {
  enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
  z_stream stream = {.next_in = (const Bytef *)bytes->str, .avail_in = bytes->len};
  gz_header header = {.name = (Bytef *)"uvscope.pb"};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    return !fail("cannot compress the profile: out of memory.");
  deflateSetHeader(&stream, &header);
  for (int status = Z_OK; status == Z_OK;) {
    Bytef block[16384];
    stream.next_out = block;
    stream.avail_out = sizeof block;
    status = deflate(&stream, Z_FINISH);
    fwrite(block, 1, sizeof block - stream.avail_out, file);
  }
  return deflateEnd(&stream) == Z_OK || !fail("cannot compress the profile.");
}

static GHashTable *numbering_new(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct pprof *pprof_new(const char *type, bool is_for_fleet) {
  struct pprof *profile = g_new(struct pprof, 1);
  *profile = (struct pprof){g_string_new(NULL), numbering_new(), numbering_new(), numbering_new(),
                            is_for_fleet};
  put_header(profile, type);
  return profile;
}

struct pprof_source pprof_source_of(const struct pprof *profile, const struct loop *loop) {
  const struct process *process = loop->process;
  const char *program =
      profile->is_for_fleet && process->is_described ? say_service(process) : say_program(process);
  return (struct pprof_source){text_intern(program), process->pid, loop->tid, loop->role};
}

void pprof_add(struct pprof *profile, struct pprof_source source, const GArray *stacks) {
  FOR_EACH_VALUE (const struct stack_time, entry, stacks) {
    put_sample(profile, &source, entry);
  }
}

bool pprof_finish(struct pprof *profile, int64_t start, double duration, FILE *file) {
  if (start)
    put_number(profile->bytes, PROFILE_TIME, start);
  put_number(profile->bytes, PROFILE_DURATION, (uint64_t)duration);
  bool is_written = write_gzipped(profile->bytes, file);
  g_string_free(profile->bytes, true);
  g_hash_table_unref(profile->strings);
  g_hash_table_unref(profile->functions);
  g_hash_table_unref(profile->locations);
  g_free(profile);
  return is_written;
}

bool export_pprof(const struct summary *summary, struct profile_choice choice, FILE *file) {
  struct pprof *profile = pprof_new(choice.is_of_busy_time ? "busy" : "stall", false);
  FOR_EACH_LOOP (part, summary) {
    g_autoptr(GArray) stacks = chosen_stacks(part, choice);
    pprof_add(profile, pprof_source_of(profile, part->loop), stacks);
  }
  return pprof_finish(profile, summary->clock.first, summary->duration, file);
}
