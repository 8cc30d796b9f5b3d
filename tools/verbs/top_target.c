#include "verbs/top_target.h"

#include "attach/attach.h"
#include "base/cli.h"
#include "launch/temporary_trace.h"

static bool open_process(struct top_target *target, pid_t pid) {
  target->pid = pid;
  if ((target->folder = attach_find_trace(pid)))
    return true;
  g_autoptr(GError) error = NULL;
  if (!(target->folder = g_dir_make_tmp("uvscope-top-XXXXXX", &error)))
    return !fail("%s. Set TMPDIR to a writable folder.", error->message);
  if ((target->attachment = attach_begin(pid, target->folder, &(struct attach_options){0})))
    return true;
  temporary_trace_remove(target->folder);
  g_clear_pointer(&target->folder, g_free);
  return false;
}

static void close_process(struct top_target *target) {
  attach_end(target->attachment);
  temporary_trace_remove(target->folder);
}

bool top_target_open(struct top_target *target, const char *operand) {
  *target = (struct top_target){0};
  guint64 pid;
  if (g_ascii_string_to_unsigned(operand, 10, 1, G_MAXINT, &pid, NULL) &&
      !g_file_test(operand, G_FILE_TEST_IS_DIR))
    return open_process(target, (pid_t)pid);
  target->folder = g_strdup(operand);
  return true;
}

void top_target_close(struct top_target *target) {
  if (target->attachment)
    close_process(target);
  g_free(target->folder);
}
