#include "summary/gate/budget.h"

#include "duration.h"
#include "summary/gate/budget_file.h"
#include "summary/load.h"
#include "summary/window.h"
#include "summary/wording.h"

#define DEFAULT_FILE "uvscope.ini"

const struct option_spec budget_options[] = {
    {"max-stall", 0, "[PHASE=]TIME", "The longest busy span"},
    {"max-lag-p99", 0, "TIME", "The lag that 99% of events stay within"},
    {"max-saturation", 0, "P%", "The share of time with a lag over 10 ms"},
    {"max-utilization", 0, "[PHASE=]P%", "The share of time not spent waiting"},
    {"max-pool-wait", 0, "[KIND=]TIME", "The longest wait of a job, as in 50ms or fs.*=10ms"},
    {"max-pool-depth", 0, "N", "The most jobs queued at once"},
    {"allow", 0, "FUNCTION|FILE[:LINE]", "A known stall, which then counts toward nothing"},
    {"process", 0, "PATTERN", "Judge only the processes with this script, or pid"},
    {"tooling", 0, NULL, "Judge package managers, test runners and compilers too"},
    {"wall", 0, NULL, "Count the time that the kernel kept threads off the CPU"},
    {"baseline", 0, "TRACE|REPORT", "Fail if this run is worse than that one"},
    {"tolerance", 0, "P%", "How much worse than the baseline is fine (default 20%)"},
    {"floor", 0, "TIME|P%", "A rise that is always fine (default 20ms, and 5%)"},
    {0},
};

enum unit metric_unit(enum metric metric) {
  if (metric == METRIC_SATURATION || metric == METRIC_UTILIZATION)
    return UNIT_SHARE;
  return metric == METRIC_POOL_DEPTH ? UNIT_COUNT : UNIT_TIME;
}

bool metric_is_of_pool(enum metric metric) {
  return metric == METRIC_POOL_WAIT || metric == METRIC_POOL_DEPTH;
}

const char *limit_name(const struct limit *limit) {
  const char *option = budget_options[limit->metric].name;
  if (!limit->scope)
    return option;
  return say("%s %s %s", option, limit->phase == ANY_PHASE ? "for" : "in", limit->scope);
}

static const char *read_amount(enum unit unit, const char *text, double *amount) {
  static const char *const wanted[] = {"a time with a unit, such as 15ms or 2s",
                                       "a percentage, such as 5%", "a whole number, such as 16"};
  uint64_t nanoseconds = 0;
  bool is_valid = unit == UNIT_TIME
                      ? duration_parse(text, &nanoseconds)
                      : g_regex_match_simple(unit == UNIT_SHARE ? "^\\s*\\d{0,9}\\.?\\d+\\s*%\\s*$"
                                                                : "^\\s*\\d{1,9}\\s*$",
                                             text, G_REGEX_RAW, 0);
  if (!is_valid)
    return say("needs %s, not \"%s\"", wanted[unit], text);
  *amount = unit == UNIT_TIME ? (double)nanoseconds
                              : g_ascii_strtod(text, NULL) / (unit == UNIT_SHARE ? 100 : 1);
  return NULL;
}

static const char *read_scope(struct limit *limit, const char *scope) {
  if (limit->metric == METRIC_POOL_WAIT) {
    limit->scope = say("%s", scope);
    return *scope ? NULL : "needs a job kind before the =, such as fs.stat=10ms";
  }
  if (limit->metric != METRIC_STALL && limit->metric != METRIC_UTILIZATION)
    return "applies to all phases and job kinds together, so it takes only a value";
  const char *names = NULL;
  for (int phase = 0; phase < PHASE_COUNT + (limit->metric == METRIC_STALL); phase++) {
    if (g_ascii_strcasecmp(scope, phase_names[phase]) == 0) {
      limit->phase = phase;
      limit->scope = phase_names[phase];
      return NULL;
    }
    names = names ? say("%s, %s", names, phase_names[phase]) : phase_names[phase];
  }
  return say("has no phase \"%s\". The phases are %s", scope, names);
}

static void keep_limit(struct budget *budget, struct limit limit) {
  FOR_EACH_VALUE (struct limit, known, budget->limits) {
    if (g_ascii_strcasecmp(limit_name(known), limit_name(&limit)) == 0) {
      *known = limit;
      return;
    }
  }
  g_array_append_val(budget->limits, limit);
}

static const char *set_limit(struct budget *budget, enum metric metric, const char *text) {
  struct limit limit = {.metric = metric, .phase = ANY_PHASE};
  const char *equals = strrchr(text, '=');
  g_autofree char *scope = equals ? g_strndup(text, equals - text) : NULL;
  const char *problem = scope ? read_scope(&limit, g_strstrip(scope)) : NULL;
  if (!problem)
    problem = read_amount(metric_unit(metric), equals ? equals + 1 : text, &limit.most);
  if (!problem && metric_unit(metric) == UNIT_SHARE && limit.most > 1)
    problem = "cannot be over 100%";
  if (!problem)
    keep_limit(budget, limit);
  return problem;
}

// As an option, a switch has no value.
static const char *read_switch(const char *text, bool when_on, bool *setting) {
  bool is_on = g_regex_match_simple("^(|yes|true|on|1)$", text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
  if (!is_on &&
      !g_regex_match_simple("^(no|false|off|0)$", text, G_REGEX_CASELESS | G_REGEX_RAW, 0))
    return say("needs yes or no, not \"%s\"", text);
  *setting = is_on == when_on;
  return NULL;
}

static const char *set_analysis(struct analyzer_options *analysis, const char *name,
                                const char *value) {
  if (g_str_equal(name, "wall"))
    return read_switch(value, false, &analysis->excuse_descheduled);
  if (g_str_equal(name, "startup"))
    return read_switch(value, true, &analysis->count_startup);
  if (g_str_equal(name, "workers"))
    return read_switch(value, true, &analysis->count_workers);
  if (g_str_equal(name, "from") || g_str_equal(name, "to") || g_str_equal(name, "last"))
    return window_set(analysis, name, value);
  if (!g_str_equal(name, "stall"))
    return "is not a setting. The keys are the options of `uvscope check --help`, such as "
           "max-stall";
  const char *problem = read_amount(UNIT_TIME, value, &analysis->stall);
  return problem || analysis->stall >= MS ? problem : "must be 1ms or more";
}

bool setting_is_list(const char *name, const char *value) {
  bool unused;
  return g_str_equal(name, "allow") || g_str_equal(name, "process") ||
         (g_str_equal(name, "tooling") && read_switch(value, true, &unused));
}

// As in `a, b`. The quotes and brackets of `["a", "b"]` change nothing.
static const char *add_patterns(GPtrArray *patterns, const char *list, const char *wanted) {
  g_auto(GStrv) items = g_regex_split_simple(
      "^\\[\\s*[\"']|[\"']\\s*\\]$|^[\"']|[\"']$|[\"']?\\s*,\\s*[\"']?", list, G_REGEX_RAW, 0);
  guint before = patterns->len;
  for (char **item = items; *item; item++) {
    const char *pattern = say("%s", g_strstrip(*item));
    if (*pattern && !pattern[strspn(pattern, "*/")])
      return wanted;
    if (*pattern)
      g_ptr_array_add(patterns, (void *)pattern);
  }
  return patterns->len > before ? NULL : wanted;
}

static const char *set_list(struct budget *budget, const char *name, const char *value) {
  if (g_str_equal(name, "allow"))
    return add_patterns(budget->allowed, value, "needs the name of a function or a file");
  if (g_str_equal(name, "process"))
    return add_patterns(budget->processes, value, "needs the name of a script or a program");
  return add_patterns(budget->tools, value, "needs yes, no, or the names of packages");
}

const char *budget_set(struct budget *budget, const char *name, const char *value) {
  for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
    if (g_str_equal(name, budget_options[metric].name))
      return set_limit(budget, metric, value);
  if (g_str_equal(name, "tolerance"))
    return read_amount(UNIT_SHARE, value, &budget->tolerance);
  if (g_str_equal(name, "floor"))
    return strchr(value, '%') ? read_amount(UNIT_SHARE, value, &budget->share_floor)
                              : read_amount(UNIT_TIME, value, &budget->time_floor);
  if (setting_is_list(name, value))
    return set_list(budget, name, value);
  if (g_str_equal(name, "tooling"))
    return read_switch(value, true, &budget->judges_tooling);
  if (g_str_equal(name, "baseline")) {
    budget->baseline = say("%s", value);
    return *value ? NULL : "needs the path of a trace or of a saved report";
  }
  return set_analysis(&budget->analysis, name, value);
}

static bool take_options(struct budget *budget, const struct arguments *arguments,
                         const struct option_spec *specs) {
  for (const struct option_spec *spec = specs; spec->name; spec++) {
    const GPtrArray *values = option_values(arguments, spec->name);
    for (guint i = 0; values && i < values->len; i++) {
      const char *problem = budget_set(budget, spec->name, values->pdata[i]);
      if (problem)
        return !fail("--%s %s.", spec->name, problem);
    }
  }
  return true;
}

void budget_init(struct budget *budget) {
  *budget = (struct budget){.limits = g_array_new(false, false, sizeof(struct limit)),
                            .allowed = g_ptr_array_new(),
                            .processes = g_ptr_array_new(),
                            .tools = g_ptr_array_new(),
                            .analysis.excuse_descheduled = true,
                            .tolerance = 0.2,
                            .time_floor = 20 * MS,
                            .share_floor = 0.05};
}

bool budget_read(struct budget *budget, const struct arguments *arguments) {
  budget_init(budget);
  const char *file = option_text(arguments, "budget");
  if (!file && g_file_test(DEFAULT_FILE, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
    file = DEFAULT_FILE;
  budget->file = file;
  if (file && !budget_file_read(budget, file))
    return false;
  if (option_text(arguments, "process"))
    g_ptr_array_set_size(budget->processes, 0);
  if (!take_options(budget, arguments, budget_options) ||
      !take_options(budget, arguments, analysis_options))
    return false;
  if (!window_check(&budget->analysis))
    return false;
  if (!budget->limits->len && !budget->baseline)
    return !fail("no limit was given, so there is nothing to check. Add one, such as --max-stall "
                 "100ms, here or in %s.",
                 file ? file : DEFAULT_FILE);
  return true;
}

void budget_clear(struct budget *budget) {
  g_array_unref(budget->limits);
  g_ptr_array_unref(budget->allowed);
  g_ptr_array_unref(budget->processes);
  g_ptr_array_unref(budget->tools);
}
