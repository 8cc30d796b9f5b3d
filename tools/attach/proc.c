#include "attach/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

GArray *proc_threads(pid_t pid) {
  GArray *tids = g_array_new(false, false, sizeof(pid_t));
  g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
  g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));)
    g_array_append_vals(tids, &(pid_t){(pid_t)strtol(name, NULL, 10)}, 1);
  return tids;
}

char *proc_read(pid_t pid, pid_t tid, const char *name) {
  g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
  char *text;
  return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

char *proc_status(pid_t pid, pid_t tid, const char *key) {
  g_autofree char *status = proc_read(pid, tid, "status");
  g_autofree char *label = g_strdup_printf("\n%s:\t", key);
  const char *line = status ? strstr(status, label) : NULL;
  if (!line)
    return g_strdup("");
  return g_strndup(line + strlen(label), strcspn(line + strlen(label), "\n"));
}

pid_t proc_thread_named(pid_t pid, const char *name) {
  g_autoptr(GArray) tids = proc_threads(pid);
  for (guint i = 0; i < tids->len; i++) {
    pid_t tid = g_array_index(tids, pid_t, i);
    g_autofree char *found = tid == pid ? NULL : proc_read(pid, tid, "comm");
    if (found && strcmp(g_strchomp(found), name) == 0)
      return tid;
  }
  return 0;
}

int proc_open_descriptor(pid_t pid, pid_t tid, int fd, int flags) {
  char path[64];
  g_snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", pid, tid, fd);
  return open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}
