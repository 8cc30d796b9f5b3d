#include "views/output_file.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cli.h"
#include "ctf_layout.h"

static const char *volatile open_draft;

static void remove_draft_and_die(int signal_number) {
  if (open_draft)
    unlink(open_draft);
  signal(signal_number, SIG_DFL);
  raise(signal_number);
}

static void guard_draft(const char *draft) {
  static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
  open_draft = draft;
  for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
    if (signal(endings[i], remove_draft_and_die) == SIG_IGN)
      signal(endings[i], SIG_IGN);
  signal(SIGXFSZ, SIG_IGN); // the write fails instead
}

static bool begins_with(const char *path, const char *signature) {
  char head[4096];
  FILE *file = fopen(path, "rb");
  if (!file)
    return false;
  size_t size = fread(head, 1, sizeof head, file);
  fclose(file);
  g_autoptr(GRegex) regex = g_regex_new(signature, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
  return g_regex_match_full(regex, head, (gssize)size, 0, 0, NULL, NULL);
}

// CTF readers take every file beside the metadata for a stream, and then refuse the trace.
static bool holds_streams(const char *folder) {
  g_autofree char *metadata = g_build_filename(folder, CTF_METADATA_FILE, NULL);
  return g_file_test(metadata, G_FILE_TEST_IS_REGULAR) &&
         begins_with(metadata, "/\\* CTF |\\x57\\x1d\\xd1\\x75");
}

static bool cannot_write(const struct output_file *file) {
  return !fail("cannot write %s: %s.", file->name, g_strerror(errno));
}

// Through a link, the file that it leads to is the one replaced.
static char *resolve(const char *path) {
  char real[PATH_MAX];
  return g_strdup(realpath(path, real) ? real : path);
}

static bool open_draft_beside(struct output_file *file, const char *target) {
  g_autofree char *folder = g_path_get_dirname(target);
  if (holds_streams(folder))
    return !fail("%s is inside a trace, and would spoil it. Choose another folder.", file->name);
  g_autofree char *draft = g_build_filename(folder, ".uvscope-draft-XXXXXX", NULL);
  int fd = g_mkstemp(draft);
  if (fd < 0)
    return cannot_write(file);
  file->stream = fdopen(fd, "wb");
  file->target = g_strdup(target);
  file->draft = g_steal_pointer(&draft);
  guard_draft(file->draft);
  return true;
}

bool output_open(struct output_file *file, const char *path, const struct output_kind *kind) {
  *file = (struct output_file){.name = path};
  struct stat status;
  bool exists = stat(path, &status) == 0;
  if (!*path)
    return !fail("the output needs a file name.");
  if (strcmp(path, "-") == 0) {
    file->stream = fdopen(dup(STDOUT_FILENO), "wb");
    return file->stream || cannot_write(file);
  }
  if (exists && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))) {
    file->stream = fopen(path, "wb");
    return file->stream || cannot_write(file);
  }
  if (exists && S_ISDIR(status.st_mode))
    return !fail("%s is a folder. Name the file to write %s to.", path, kind->name);
  if (exists &&
      !(S_ISREG(status.st_mode) && (!status.st_size || begins_with(path, kind->signature))))
    return !fail("%s exists, and is not %s from uvscope. Remove it, or choose another name.", path,
                 kind->name);
  g_autofree char *target = resolve(path);
  return open_draft_beside(file, target);
}

bool output_close(struct output_file *file, bool is_complete) {
  bool is_written = fflush(file->stream) == 0 && !ferror(file->stream);
  is_written &= fclose(file->stream) == 0;
  if (is_complete && !(is_written && (!file->draft || rename(file->draft, file->target) == 0)))
    is_complete = cannot_write(file);
  if (!is_complete && file->draft)
    unlink(file->draft);
  open_draft = NULL;
  g_free(file->draft);
  g_free(file->target);
  return is_complete;
}
