#include "analyze/tooling.h"

#include "analyze/owner.h"
#include "base/say.h"

// A deeper stack is cut to this, with the first frame of the user's code as its last.
enum { SAMPLED_DEPTH = 64 };

struct tooling *tooling_new(const GPtrArray *extra) {
  struct tooling *tooling = g_new(struct tooling, 1);
  *tooling = (struct tooling){extra, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                              table_of_doubles()};
  return tooling;
}

void tooling_free(struct tooling *tooling) {
  g_hash_table_unref(tooling->kinds);
  g_hash_table_unref(tooling->times);
  g_free(tooling);
}

// A runner that is installed globally has no `package`, as it passes for the user's program.
static enum tool_kind kind_of_file(struct tooling *tooling, const char *file, const char *package) {
  enum tool_kind *kind = g_hash_table_lookup(tooling->kinds, file);
  if (!kind) {
    kind = g_new(enum tool_kind, 1);
    *kind = tool_kind_of(file, package ? package : package_of(file), tooling->extra);
    g_hash_table_insert(tooling->kinds, g_strdup(file), kind);
  }
  return *kind;
}

static enum tool_kind kind_of(struct tooling *tooling, const struct frame *frame) {
  return frame->file ? kind_of_file(tooling, frame->file, frame->package) : TOOL_NONE;
}

bool tooling_script_is_runner(struct tooling *tooling, const char *script) {
  return kind_of_file(tooling, script, NULL) == TOOL_RUNNER;
}

bool tooling_runs_tests(struct tooling *tooling, const struct process *process) {
  return tooling && (process->runs_tests || tooling_script_is_runner(tooling, process->script));
}

static bool is_loader(const struct frame *frame, enum tool_kind kind) {
  return kind == TOOL_LOADER ||
         (frame->file && g_str_has_prefix(frame->file, "node:internal/modules/"));
}

// One name for a tool that comes in many packages: "jest" for jest-circus and @jest/core.
static const char *tool_name(const struct frame *frame) {
  const char *package = frame->package ? frame->package : package_of(frame->file);
  if (!package)
    return text_intern(g_str_has_prefix(frame->file, "node:") ? "node:test" : frame->file);
  if (g_str_has_prefix(package, "jest-"))
    return text_intern("jest");
  return package[0] == '@' ? text_intern(say("%.*s", (int)strcspn(package + 1, "/"), package + 1))
                           : package;
}

bool is_test_callback(const struct frame *frame) {
  return g_str_has_suffix(frame->function, " callback)") &&
         g_regex_match_simple("^\\((t\\.)?(it|test)\\b", frame->function, 0, 0);
}

// A test calls its subtests through this. A mock also calls the user, and starts no test.
static bool runs_subtest(const struct frame *frame) {
  return g_strcmp0(frame->file, "node:internal/test_runner/test") == 0;
}

struct walk {
  const struct frame *user;      // the outermost so far
  const struct frame *tool;      // the innermost
  const struct frame *outermost; // of any that is not the runtime's
  bool has_runner;
  bool is_in_subtest;
  bool is_in_test; // node:test can run one while its file is still loading
};

// Work that none of the user's code asked for is that of whoever is at the bottom of the stack.
static enum work work_of_packages(struct tooling *tooling, const struct walk *walk) {
  if (walk->has_runner || (walk->outermost && kind_of(tooling, walk->outermost)))
    return WORK_TOOLING;
  return walk->outermost ? WORK_PROJECT : WORK_RUNTIME;
}

// From the inside out. Whichever comes first decides: a loader, or a runner that calls the user.
struct stack_work tooling_read_stack(struct tooling *tooling, const struct stack *stack,
                                     bool is_test_run) {
  struct stack_work result = {.work = WORK_PROJECT};
  struct walk walk = {0};
  const struct frame *end = stack->frames + stack->depth;
  for (const struct frame *frame = stack->frames; frame < end; frame++) {
    enum tool_kind kind = kind_of(tooling, frame);
    if (is_test_run && is_loader(frame, kind) && !walk.is_in_test)
      return (struct stack_work){WORK_TOOLING, .tool = walk.tool && !walk.user
                                                           ? tool_name(walk.tool)
                                                           : text_intern(TOOLING_LOADING)};
    if (!kind && frame->owner == OWNER_USER) {
      walk.user = frame;
      result.is_called_by_runner = walk.is_in_subtest;
      result.test = !result.test && is_test_callback(frame) ? frame : result.test;
    }
    // A runner also awaits whatever a test returns, which may be a dependency's promise.
    if (kind == TOOL_RUNNER && frame->is_async && walk.outermost)
      break;
    result.is_called_by_runner |= kind == TOOL_RUNNER && walk.user;
    walk.is_in_subtest |= walk.user && runs_subtest(frame);
    walk.is_in_test |= result.is_called_by_runner || result.test;
    walk.has_runner |= kind == TOOL_RUNNER;
    walk.tool = kind && !walk.tool ? frame : walk.tool;
    walk.outermost = kind || frame->owner != OWNER_RUNTIME ? frame : walk.outermost;
  }
  if (!walk.user)
    result.work = work_of_packages(tooling, &walk);
  if (result.work == WORK_TOOLING && walk.tool)
    result.tool = tool_name(walk.tool);
  else if (result.work == WORK_PROJECT && is_test_run && stack->depth >= SAMPLED_DEPTH &&
           !walk.is_in_test)
    result.work = WORK_CUT_SHORT;
  return result;
}
