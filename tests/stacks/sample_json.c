#include "sample_json.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/modules.h"
#include "os/symbol_file.h"
#include "stacks/sampler.h"

static _Thread_local char *text;
static _Thread_local size_t used;

__attribute__((format(printf, 1, 2))) static void put(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it misses va_start when given many files
  int length = vsnprintf(text + used, SAMPLE_JSON_SIZE - used, format, arguments);
  va_end(arguments);
  if (length < 0 || (size_t)length >= SAMPLE_JSON_SIZE - used)
    abort();
  used += length;
}

static void put_string(const char *key, const char *value) {
  put("\"%s\":\"", key);
  for (size_t plain; value && *value; value += plain ? plain : 1) {
    plain = strcspn(value, "\"\\\n");
    if (plain)
      put("%.*s", (int)plain, value);
    else
      put("\\u%04x", *value);
  }
  put("\",");
}

// Only the tests' own programs are named: a search of Node's symbols would slow the helper down.
static void put_native(uintptr_t address) {
  const struct module *module = module_known_at(address);
  const char *slash = module ? strrchr(module->path, '/') : NULL;
  struct symbol_file file;
  put_string("module", slash ? slash + 1 : "");
  if (slash && strncmp(slash, "/stacks_", 8) == 0 &&
      symbol_file_open(&file, module->path, module->bias)) {
    const char *name;
    symbol_file_names_at(&file, &(uintptr_t){address - module->bias}, &name, 1);
    put_string("function", name);
    symbol_file_close(&file);
  }
  put("\"address\":%" PRIuPTR, address - (module ? module->bias : 0));
}

static void put_frames(const struct sample *sample) {
  put("[");
  for (uint32_t i = 0; i < sample->frame_count; i++) {
    const struct sample_frame *frame = &sample->frames[i];
    put("%s{", i ? "," : "");
    if (frame->address) {
      put_native(frame->address);
    } else {
      put_string("function", frame->function);
      put_string("file", frame->file);
      put("\"line\":%u,\"column\":%u", frame->line, frame->column);
      put("%s", frame->is_async ? ",\"async\":true" : "");
    }
    put("}");
  }
  put("]");
}

static void put_request(const struct sample *sample) {
  put_string("method", sample->method);
  put_string("route", sample->route);
  put_string("trigger", sample->trigger);
}

int sample_json_open(const char *path) {
  return path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
}

void sample_json_write(int fd, const char *label, const struct sample *sample, uint64_t cost_ns) {
  static const char *const states[] = {"running", "sleeping", "collecting"};
  static char line[SAMPLE_JSON_SIZE];
  text = line;
  used = 0;
  put("{");
  put_string("label", label);
  put_string("state", states[sample->state]);
  put_string("call", sample->call);
  put_string("subject", sample->subject);
  put_request(sample);
  put_string("javascriptGap", sampler_gap(GAP_JAVASCRIPT_STACKS));
  put("\"inMicrotask\":%s,\"job\":\"%" PRIu64 "\",\"costNs\":%" PRIu64 ",\"frames\":",
      sample->in_microtask ? "true" : "false", sample->job, cost_ns);
  put_frames(sample);
  put("}\n");
  if (write(fd, text, used) != (ssize_t)used)
    abort();
}

const char *sample_json_site(const struct sample *sample, char out[SAMPLE_JSON_SIZE]) {
  text = out;
  used = 0;
  put("{");
  put_request(sample);
  put("\"frames\":");
  put_frames(sample);
  put("}");
  return text;
}
