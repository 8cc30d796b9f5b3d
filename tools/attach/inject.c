#include "attach/inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "attach/filters.h"
#include "attach/hijack.h"
#include "attach/proc.h"
#include "attach_protocol.h"
#include "base/cli.h"
#include "launch/shim_path.h"
#include "private_library.h"
#include "target/inspect.h"

enum { PATIENCE_US = 10000000, START_PATIENCE_US = 2000000, LOOK_US = 1000 };

static bool can_be_traced(pid_t pid) {
  g_autofree char *state = proc_status(pid, pid, "State");
  g_autofree char *tracer = proc_status(pid, pid, "TracerPid");
  g_autofree char *features = proc_status(pid, pid, "x86_Thread_features");
  if (strtol(tracer, NULL, 10) != 0)
    return !fail("process %d is already traced by process %s. End that debugger or tracer first.",
                 pid, tracer);
  if (state[0] == 'T')
    return !fail("process %d is stopped. Let it run first, with `kill -CONT %d`.", pid, pid);
  if (strstr(features, "shstk"))
    return !fail("process %d has a shadow stack, which attaching would upset. Start it with "
                 "LD_PRELOAD=libuvscope.so UVSCOPE_START=off.",
                 pid);
  return true;
}

enum { LOAD_FLAGS = RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE };

// Our own loader finds the files. What a library needs follows it in the loader's list.
static void add_library(GPtrArray *paths, void *library) {
  struct link_map *map;
  if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
    return;
  const char *strings = NULL;
  for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag; entry++)
    strings = entry->d_tag == DT_STRTAB ? (const char *)entry->d_un.d_ptr : strings;
  for (const ElfW(Dyn) *entry = map->l_ld; strings && entry->d_tag; entry++) {
    const char *needed = entry->d_tag == DT_NEEDED ? strings + entry->d_un.d_val : NULL;
    if (needed && !g_regex_match_simple("^(ld|lib(c|m|dl|pthread))[.-]", needed, 0, 0))
      add_library(paths, dlopen(needed, LOAD_FLAGS));
  }
  if (!g_ptr_array_find(paths, map->l_name, NULL))
    g_ptr_array_add(paths, map->l_name);
  dlclose(library);
}

static bool send_bytes(pid_t pid, pid_t tid, int number, const char *bytes, size_t size) {
  int fd = proc_open_descriptor(pid, tid, number, O_WRONLY);
  bool is_sent = fd >= 0 && write(fd, bytes, size) == (ssize_t)size;
  int error = errno;
  if (fd >= 0)
    close(fd);
  return is_sent || !fail("cannot pass the shim to process %d: %s. Run as root, and check that "
                          "the process may open 256 files and has memory to spare.",
                          pid, g_strerror(error));
}

static bool send_files(pid_t pid, pid_t tid, const GPtrArray *paths,
                       const struct host_calls *calls) {
  for (guint i = 0; i < MIN(paths->len, ATTACH_FILES_END - ATTACH_SHIM_FD); i++) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(paths->pdata[i], false, &error);
    if (!file)
      return !fail("%s. Install uvscope again.", error->message);
    if (!send_bytes(pid, tid, ATTACH_SHIM_FD + (int)i, g_mapped_file_get_contents(file),
                    g_mapped_file_get_length(file)))
      return false;
  }
  return send_bytes(pid, tid, ATTACH_CALLS_WRITE_FD, (const char *)calls, sizeof *calls);
}

// Waits until there is a loading thread, or until there is none. Returns it.
static pid_t await_loader(pid_t pid, bool is_wanted, gint64 patience) {
  gint64 deadline = g_get_monotonic_time() + patience;
  pid_t tid;
  while (((tid = proc_thread_named(pid, ATTACH_THREAD_LOADING)) != 0) != is_wanted &&
         g_get_monotonic_time() < deadline)
    g_usleep(LOOK_US);
  return tid;
}

static void explain_failed_load(pid_t pid, int complaint_fd) {
  char complaint[512] = "";
  if (await_loader(pid, false, 0))
    notify("process %d has not loaded the shim yet, since one of its threads keeps the loader "
           "busy. Try again later.",
           pid);
  else if (pread(complaint_fd, complaint, sizeof complaint - 1, 0) <= 0)
    notify("process %d ended, or has a shim already that cannot be reached.", pid);
  else if (strstr(complaint, "GLIBC_"))
    notify("the C library of process %d is too old for this shim (%s). Use a uvscope that was "
           "built on the process's own system or image.",
           pid, complaint);
  else
    notify("process %d could not load the shim (%s). It needs its own /proc, and the right to map "
           "code from memory files.",
           pid, complaint);
}

static bool load(pid_t pid, const GPtrArray *paths, const struct host_calls *calls) {
  pid_t tid = await_loader(pid, true, START_PATIENCE_US);
  if (!tid)
    return !fail("no thread could be started in process %d. That takes Linux 5.9 or later, and "
                 "room under the limit on processes (ulimit -u, pids.max).",
                 pid);
  int complaint_fd = proc_open_descriptor(pid, tid, ATTACH_ERROR_FD, O_RDONLY);
  bool is_sent = send_files(pid, tid, paths, calls);
  bool is_loaded = is_sent && !await_loader(pid, false, PATIENCE_US) &&
                   proc_thread_named(pid, ATTACH_THREAD_IDLE);
  if (is_sent && !is_loaded)
    explain_failed_load(pid, complaint_fd);
  if (complaint_fd >= 0)
    close(complaint_fd);
  return is_loaded;
}

static bool would_survive(pid_t pid, const char *libuv, struct host_calls *calls, double *pause) {
  g_autofree char *obstacle = filters_obstacle(pid, libuv, calls, pause);
  return !obstacle || !fail("not attaching to process %d: %s.", pid, obstacle);
}

static bool start_loader(pid_t pid, struct host_calls *calls, double *pause) {
  struct inspection inspection;
  if (!inspect_process(pid, &inspection))
    return false;
  if (!inspection.libuv)
    notify(
        "process %d (%s) has no libuv. If it is a launcher such as npm or a shell, attach to its "
        "child: see `pgrep -aP %d`.",
        pid, inspection.program ? inspection.program : "no program", pid);
  struct target *target =
      inspection.libuv && can_be_traced(pid) && would_survive(pid, inspection.libuv, calls, pause)
          ? target_open(pid, inspection.libuv)
          : NULL;
  uint64_t stub = target ? target_place_stub(target) : 0;
  bool is_started = stub && hijack_thread(target, pid, stub, pause);
  g_clear_pointer(&target, target_close);
  inspection_clear(&inspection);
  return is_started;
}

bool inject_shim(pid_t pid, double *pause) {
  g_autofree char *shim = shim_path();
  if (!shim)
    return false;
  // A command that was killed may have left a loading thread, which soon gives up or gets through.
  if (await_loader(pid, false, PATIENCE_US)) {
    explain_failed_load(pid, -1);
    return false;
  }
  if (proc_thread_named(pid, ATTACH_THREAD_IDLE))
    return true;
  g_autoptr(GPtrArray) paths = g_ptr_array_new();
  g_ptr_array_add(paths, shim);
  if (ZYDIS_SONAME[0]) // arm64 needs no decoder
    add_library(paths, LIBRARY_OPEN(ZYDIS_SONAME, LOAD_FLAGS));
  add_library(paths, LIBRARY_OPEN(UVSCOPE_LIBUNWIND, LOAD_FLAGS));
  struct host_calls calls;
  return start_loader(pid, &calls, pause) && load(pid, paths, &calls);
}
