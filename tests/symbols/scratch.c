#include "scratch.h"

#include "symbols/text.h"
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char *folder;

int scratch_enter(void **state) {
  g_autofree char *made = g_dir_make_tmp("uvscope-symbols-XXXXXX", NULL);
  if (!made || chdir(made) != 0)
    return -1;
  folder = realpath(made, NULL);
  *state = symbolizer_new();
  return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

int scratch_leave(void **state) {
  symbolizer_free(*state);
  int result = nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  g_free(folder);
  return result;
}

const char *scratch_path(const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  return text_intern(path);
}

void scratch_write(const char *name, const char *contents) {
  g_autofree char *parent = g_path_get_dirname(name);
  assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
  assert_true(g_file_set_contents(name, contents, -1, NULL));
}

void scratch_run(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *command = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  int status = -1;
  if (!g_spawn_command_line_sync(command, NULL, NULL, &status, NULL) || status != 0)
    fail_msg("failed: %s", command);
}
