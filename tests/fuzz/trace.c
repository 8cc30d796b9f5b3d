// libFuzzer target for the trace reader, the analyzer and its views. An input that starts with a
// packet's magic number is a file as it is. Any other is taken as records and given a true
// checksum, without which almost nothing would get past the reader.
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "ctf_layout.h"
#include "ctf_totals.h"
#include "summary/wording.h"
#include "views/json.h"
#include "views/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder;
static int file;
static FILE *nowhere;

static void set_up(void) {
  folder = g_dir_make_tmp("uvscope-fuzz-XXXXXX", NULL);
  g_autofree char *metadata = g_build_filename(folder, CTF_METADATA_FILE, NULL);
  g_autofree char *events = g_build_filename(folder, CTF_EVENTS_PREFIX "0", NULL);
  g_file_set_contents(metadata, CTF_FORMAT_KEY " = 1;", -1, NULL);
  file = open(events, O_RDWR | O_CREAT | O_APPEND, 0600);
  nowhere = fopen("/dev/null", "w");
}

static void write_input(const uint8_t *data, size_t size) {
  static uint8_t packet[PACKET_MAX];
  uint32_t magic = CTF_MAGIC;
  uint32_t whole = (uint32_t)(sizeof(struct packet_header) + size);
  bool is_file =
      whole > PACKET_MAX || (size >= sizeof magic && !memcmp(data, &magic, sizeof magic));
  if (!is_file) {
    memcpy(packet + sizeof(struct packet_header), data, size);
    packet_seal(packet,
                (struct packet_header){.content_bits = whole * 8, .packet_bits = whole * 8});
  }
  if (ftruncate(file, 0) != 0 || write(file, is_file ? data : packet, is_file ? size : whole) < 0)
    abort();
}

static void ignore_record(void *context, const uint8_t *record) {
  (void)context;
  (void)record;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!folder)
    set_up();
  write_input(data, size);
  ctf_fold_totals(&file, 1, ignore_record, NULL);
  struct analyzer_options options = {.count_startup = size & 1,
                                     .excuse_descheduled = size & 2,
                                     .from = size % 16 < 4 ? 100 * MS : 0};
  struct summary *summary = summary_load(&folder, 1, &options, NULL, NULL);
  if (!summary)
    return 0;
  json_t *report = json_report(summary);
  if (!report)
    abort();
  json_print(report, nowhere);
  text_report(&(struct terminal){nowhere, false}, summary, true);
  summary_free(summary);
  say_forget();
  return 0;
}
