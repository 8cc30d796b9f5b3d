#include "launch/preflight.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/child.h"
#include "launch/loader.h"

enum { SCRIPT_DEPTH_MAX = 4 };

char *preflight_find(const char *command, int *status) {
  char *path = g_find_program_in_path(command);
  bool exists = g_file_test(command, G_FILE_TEST_EXISTS);
  *status = exists && strchr(command, '/') ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND;
  if (!path && exists)
    notify("%s is not an executable program. Put its interpreter first, as in "
           "`uvscope record -- node app.js`, or give the path of an executable file.",
           command);
  else if (!path)
    notify("command not found: %s. Check its spelling and PATH, or give its full path.", command);
  return path;
}

// The program that a script's first line names, seen through `env`.
static char *interpreter_of(const char *path) {
  char line[256] = "";
  FILE *file = fopen(path, "re");
  bool is_script = file && fgets(line, sizeof line, file) && g_str_has_prefix(line, "#!");
  if (file)
    fclose(file);
  g_auto(GStrv) words = NULL;
  if (!is_script || !g_shell_parse_argv(line + 2, NULL, &words, NULL))
    return NULL;
  return g_find_program_in_path(g_str_has_suffix(words[0], "/env") && words[1] ? words[1]
                                                                               : words[0]);
}

char *preflight_binary(const char *path) {
  g_autofree char *current = g_strdup(path);
  for (int depth = 0; current && depth < SCRIPT_DEPTH_MAX; depth++) {
    if (loader_reads(current))
      return g_steal_pointer(&current);
    g_autofree char *script = current;
    current = interpreter_of(script);
  }
  return NULL;
}

bool preflight_changes_user(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                                      ((status.st_mode & S_ISGID) && status.st_gid != getgid()));
}

char *preflight_obstacle(const char *path) {
  g_autofree char *binary = preflight_binary(path);
  return binary ? loader_obstacle(binary) : NULL;
}

char *preflight_caveat(const char *path) {
  g_autofree char *binary = preflight_binary(path);
  return binary ? loader_caveat(binary) : NULL;
}
