#include "core/options.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "core/clock.h"
#include "ctf_writer.h"
#include "duration.h"
#include "signatures.h"
#include "thresholds.h"

struct options options = {.long_span = LONG_SPAN_NS, .stall = DEFAULT_STALL_NS};

static bool may_record;
static uint64_t own_stall = DEFAULT_STALL_NS;

void warn(const char *format, ...) {
  char line[PATH_MAX + 256] = "uvscope: ";
  size_t length = strlen(line);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + length, sizeof line - length - 1, format, arguments);
  va_end(arguments);
  length = strlen(line);
  line[length++] = '\n';
  if (os_is_stderr_ready() && write(STDERR_FILENO, line, length) < 0)
    return;
}

// Not getenv, which a shell replaces with one of its own that is not ready yet.
static const char *variable(const char *name) {
  const char *value = secure_getenv(name);
  return value && *value ? value : NULL;
}

static bool is_on(const char *name) {
  const char *value = variable(name);
  return value && strcmp(value, "0") != 0 && strcasecmp(value, "off") != 0 &&
         strcasecmp(value, "no") != 0 && strcasecmp(value, "false") != 0;
}

// Descendants must write to the same folder wherever they run, so they inherit its full path.
static bool choose_directory(void) {
  const char *given = variable("UVSCOPE_DIR");
  char *path = options.directory;
  if (given && given[0] == '/')
    return snprintf(path, PATH_MAX, "%s", given) < PATH_MAX;
  if (!getcwd(path, PATH_MAX))
    return false;
  int used = (int)strlen(path);
  int added = given ? snprintf(path + used, PATH_MAX - used, "/%s", given)
                    : snprintf(path + used, PATH_MAX - used, "/uvscope-%lld-%d",
                               (long long)time(NULL), getpid());
  __typeof__(setenv) *set = dlsym(RTLD_NEXT, "setenv");
  return used + added < PATH_MAX && set && set("UVSCOPE_DIR", path, 1) == 0;
}

void options_choose(uint64_t stall, bool full_detail) {
  options.stall = stall ? stall : own_stall;
  options.long_span = options.stall < LONG_SPAN_NS ? options.stall : LONG_SPAN_NS;
  options.full_detail = full_detail;
}

static bool is_being_injected(void) {
  Dl_info shim;
  return dladdr(&options, &shim) && shim.dli_fname &&
         strncmp(shim.dli_fname, ATTACH_FILES, strlen(ATTACH_FILES)) == 0;
}

static enum profile_pace choose_profile(void) {
  static const char *const names[] = {"default", "slow", "off"};
  const char *given = variable("UVSCOPE_PROFILE");
  for (enum profile_pace pace = 0; given && pace <= PROFILE_OFF; pace++)
    if (strcasecmp(given, names[pace]) == 0)
      return pace;
  if (given)
    warn("ignoring UVSCOPE_PROFILE=%s. Use \"default\", \"slow\" or \"off\".", given);
  return PROFILE_DEFAULT;
}

static uint64_t choose_max_total(void) {
  const char *given = variable("UVSCOPE_MAX_TOTAL");
  uint64_t total;
  if (given && strcasecmp(given, "off") == 0)
    return 0;
  if (given && size_parse(given, &total) && total >= CTF_SMALLEST_TOTAL)
    return total;
  if (given)
    warn("ignoring UVSCOPE_MAX_TOTAL=%s. Use a size of 8MB or more, such as 2GB, or \"off\".",
         given);
  return options.max_size > CTF_DEFAULT_TOTAL / 2 ? 2 * options.max_size : CTF_DEFAULT_TOTAL;
}

static void load(void) {
  if (is_being_injected()) { // the variables are not meant for this shim, nor safe to read
    options.is_injected = options.is_on_demand = true;
    os_expect(true, false);
    return;
  }
  if (os_is_privileged()) // whoever set the variables has fewer rights than this process
    return;
  options.probe = is_on("UVSCOPE_PROBE");
  options.is_on_demand = variable("UVSCOPE_START") && !is_on("UVSCOPE_START") && !options.probe;
  may_record = options.is_on_demand || choose_directory();
  if (!may_record)
    warn(NOT_RECORDING "the trace folder has no usable path. Set UVSCOPE_DIR to a full path.");

  const char *detail = variable("UVSCOPE_DETAIL");
  options.full_detail = detail && strcasecmp(detail, "full") == 0;
  if (detail && !options.full_detail && strcasecmp(detail, "default") != 0)
    warn("ignoring UVSCOPE_DETAIL=%s. Use \"full\" or \"default\".", detail);

  const char *stall = variable("UVSCOPE_STALL");
  uint64_t limit;
  if (stall && duration_parse(stall, &limit) && limit >= MILLISECONDS(1))
    own_stall = limit;
  else if (stall)
    warn("ignoring UVSCOPE_STALL=%s. Use a time of 1ms or more, such as 20ms.", stall);
  options_choose(own_stall, options.full_detail);

  options.profile = choose_profile();

  const char *max_size = variable("UVSCOPE_MAX_SIZE");
  if (max_size && !size_parse(max_size, &options.max_size))
    options.max_size = 0;
  options.max_total = choose_max_total();

  options.lttng = is_on("UVSCOPE_LTTNG") && !options.is_on_demand;
  const char *tag = variable("UVSCOPE_TAG");
  options.tag = tag ? (uint32_t)strtoul(tag, NULL, 10) : 0;
  os_expect(options.is_on_demand, options.lttng);
}

bool options_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  return may_record;
}
