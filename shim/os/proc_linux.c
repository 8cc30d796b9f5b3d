// What /proc tells about this process and its threads. The formats are those of proc(5).
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os_linux.h"
#include "raw_syscall.h"

// Opening a thread's file costs more than all else that the helper does at a look. Files are kept
// open only in a descriptor table that the host cannot reach.
enum { KEPT_FILES = 48 };
static THREAD_LOCAL bool has_own_descriptors;
static int own_folder = -1;
static int own_program; // 0 until it is needed
static struct kept_file {
  const char *name;
  pid_t tid;
  int fd;
} kept_files[KEPT_FILES];

bool os_detach_descriptors(void) {
  enum { UNSHARE_FIRST = 2 };
  has_own_descriptors = os_may(CALL_close_range) &&
                        RAW_SYSCALL(close_range, STDERR_FILENO + 1, UINT_MAX, UNSHARE_FIRST) == 0;
  if (!has_own_descriptors)
    return false;
  memset(kept_files, 0, sizeof kept_files);
  own_program = 0;
  // The standard numbers stay taken, so that no stray message lands in a trace.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;)
    own_folder = fd = openat(AT_FDCWD, "/proc/self", O_PATH | O_CLOEXEC);
  return true;
}

void os_drop_stderr(void) {
  if (!has_own_descriptors)
    return;
  close(STDERR_FILENO);
  (void)openat(AT_FDCWD, "/proc/self", O_PATH | O_CLOEXEC);
}

// Returns the folder to look in, and leaves `*path` relative to it.
static int folder_of(const char **path) {
  static const char prefix[] = "/proc/self/";
  if (!has_own_descriptors || own_folder < 0 || strncmp(*path, prefix, strlen(prefix)) != 0)
    return AT_FDCWD;
  *path += strlen(prefix);
  return own_folder;
}

static int open_to_read(const char *path) {
  int folder = folder_of(&path);
  return openat(folder, path, O_RDONLY | O_CLOEXEC);
}

static bool read_link(const char *path, char *out, size_t capacity) {
  int folder = folder_of(&path);
  ssize_t length = readlinkat(folder, path, out, capacity - 1);
  out[length < 0 ? 0 : length] = '\0';
  return length > 0;
}

ssize_t os_read_file(const char *path, char *out, size_t capacity) {
  int fd = open_to_read(path);
  if (fd < 0)
    return -errno;
  ssize_t length = read(fd, out, capacity - 1);
  length = length < 0 ? -errno : length;
  close(fd);
  out[length < 0 ? 0 : length] = '\0';
  return length;
}

bool os_read_program(uint64_t offset, void *out, size_t size) {
  if (has_own_descriptors && !own_program)
    own_program = open_to_read("/proc/self/exe");
  return has_own_descriptors && pread(own_program, out, size, (off_t)offset) == (ssize_t)size;
}

// A line that is longer than the buffer comes in pieces.
bool os_each_line(const char *path, void (*visit)(char *line, void *context), void *context) {
  int fd = open_to_read(path);
  if (fd < 0)
    return false;
  char buffer[PATH_MAX + 256];
  size_t held = 0;
  for (ssize_t count; (count = read(fd, buffer + held, sizeof buffer - held)) > 0;) {
    char *line = buffer;
    char *end = buffer + held + count;
    for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
      *newline = '\0';
      visit(line, context);
    }
    held = (size_t)(end - line) % sizeof buffer;
    memmove(buffer, line, held);
  }
  close(fd);
  return true;
}

bool os_each_number(const char *path, void (*visit)(pid_t number, void *context), void *context) {
  int folder = open_to_read(path);
  if (folder < 0)
    return false;
  _Alignas(struct dirent) char entries[4096] = {0};
  for (long size; (size = RAW_SYSCALL(getdents64, folder, (long)entries, sizeof entries)) > 0;) {
    for (long at = 0; at < size; at += ((const struct dirent *)(entries + at))->d_reclen) {
      pid_t number = (pid_t)strtol(((const struct dirent *)(entries + at))->d_name, NULL, 10);
      if (number)
        visit(number, context);
    }
  }
  close(folder);
  return true;
}

struct status_field {
  const char *label;
  int base;
  uint64_t *value;
  bool is_found;
};

static void take_field(char *line, void *context) {
  struct status_field *field = context;
  if (strncmp(line, field->label, strlen(field->label)) != 0)
    return;
  *field->value = strtoull(line + strlen(field->label), NULL, field->base);
  field->is_found = true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): take_field writes it
bool os_read_status(const char *path, const char *label, int base, uint64_t *value) {
  struct status_field field = {label, base, value, false};
  return os_each_line(path, take_field, &field) && field.is_found;
}

bool os_descriptor_name(int fd, char *out, size_t capacity) {
  char link[40];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return read_link(link, out, capacity);
}

bool os_thread_name(pid_t tid, char *out, size_t capacity) {
  char path[48];
  snprintf(path, sizeof path, "/proc/self/task/%d/comm", tid);
  return os_read_file(path, out, capacity) > 0;
}

void os_each_thread(void (*visit)(pid_t tid, void *context), void *context) {
  os_each_number("/proc/self/task", visit, context);
}

bool os_is_io_uring_poller(pid_t tid) {
  char name[32];
  return os_thread_name(tid, name, sizeof name) && strncmp(name, "iou-sqp-", 8) == 0;
}

static void note_poller(pid_t tid, void *found) {
  *(bool *)found |= os_is_io_uring_poller(tid);
}

bool os_has_io_uring_poller(void) {
  bool found = false;
  os_each_thread(note_poller, &found);
  return found;
}

size_t os_command_line(char *out, size_t capacity) {
  ssize_t size = os_read_file("/proc/self/cmdline", out, capacity);
  return size < 0 ? 0 : (size_t)size;
}

bool os_executable_path(char *out, size_t capacity) {
  return read_link("/proc/self/exe", out, capacity);
}

uint32_t os_thread_count(void) {
  const char *path = "/proc/self/task";
  int folder = folder_of(&path);
  struct stat tasks; // a folder's link count is two more than its subfolders
  return fstatat(folder, path, &tasks, 0) == 0 ? (uint32_t)tasks.st_nlink - 2 : 0;
}

static ssize_t read_kept(const struct kept_file *file, char *out, size_t capacity) {
  ssize_t length = pread(file->fd, out, capacity - 1, 0);
  out[length < 0 ? 0 : length] = '\0';
  return length < 0 ? -errno : length;
}

static struct kept_file *find_kept(pid_t tid, const char *name) {
  for (struct kept_file *file = kept_files; file < kept_files + KEPT_FILES; file++)
    if (file->tid == tid && strcmp(file->name, name) == 0)
      return file;
  return NULL;
}

// The main thread's are never given up.
static struct kept_file *next_to_replace(void) {
  static unsigned replaced;
  pid_t main_thread = getpid();
  while (kept_files[++replaced % KEPT_FILES].tid == main_thread) {
  }
  return &kept_files[replaced % KEPT_FILES];
}

ssize_t os_read_thread_file(pid_t tid, const char *name, bool keeps_it, char *out,
                            size_t capacity) {
  struct kept_file *file = has_own_descriptors ? find_kept(tid, name) : NULL;
  ssize_t length = file ? read_kept(file, out, capacity) : 0;
  if (length > 0) // or its thread is gone, and another has the number
    return length;
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
  if (!has_own_descriptors || !keeps_it)
    return os_read_file(path, out, capacity);
  int fd = open_to_read(path);
  if (fd < 0)
    return -errno;
  file = file ? file : next_to_replace();
  if (file->name)
    close(file->fd);
  *file = (struct kept_file){name, tid, fd};
  return read_kept(file, out, capacity);
}

void os_keep_thread_files(pid_t tid) {
  char text[256];
  os_read_thread_file(tid, "syscall", true, text, sizeof text);
  os_read_thread_file(tid, "io", true, text, sizeof text);
}

bool os_cpu_of_thread(pid_t tid, uint64_t *cpu) {
  struct timespec time = {0};
  bool is_there = clock_gettime(os_thread_cpu_clock(tid), &time) == 0;
  *cpu = (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
  return is_there;
}

// A thread that has just ended has lost its files, which says nothing of the system.
bool os_thread_usage(pid_t tid, struct os_usage *usage) {
  char fields[96] = "";
  usage->has_run_queue = os_read_thread_file(tid, "schedstat", true, fields, sizeof fields) > 0;
  usage->run_queue = strtoull(strchrnul(fields, ' '), NULL, 10);
  return os_cpu_of_thread(tid, &usage->cpu) &&
         (usage->has_run_queue ||
          os_read_thread_file(os_thread_id(), "schedstat", false, fields, sizeof fields) <= 0);
}

bool os_thread_traffic(pid_t tid, uint64_t *bytes) {
  char text[256];
  const char *written =
      os_read_thread_file(tid, "io", true, text, sizeof text) > 0 ? strstr(text, "wchar:") : NULL;
  if (!written)
    return false;
  *bytes =
      strtoull(text + strlen("rchar:"), NULL, 10) + strtoull(written + strlen("wchar:"), NULL, 10);
  return true;
}
