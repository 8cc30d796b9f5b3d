#include "views/gate/publish.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "views/gate/outputs.h"

const struct option_spec publish_options[] = {
    {"json", 0, NULL, "Print the verdict as JSON, and all else on stderr"},
    {"junit", 0, "FILE", "Also write the results as JUnit XML"},
    {"markdown", 0, "FILE", "Also write them as a Markdown summary"},
    {"github", 0, NULL, "Annotate and sum up for GitHub Actions (the default there)"},
    {"no-github", 0, NULL, "Do not, even there"},
    {0},
};

static bool is_same_file(const char *a, const char *b) {
  struct stat first;
  struct stat second;
  return b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool can_write(const char *path, const struct budget *budget) {
  if (!path)
    return true;
  if (is_same_file(path, budget->file) || is_same_file(path, budget->baseline))
    return !fail("%s is an input of this check. Name another file for its results.", path);
  if (!*path || g_file_test(path, G_FILE_TEST_IS_DIR))
    return !fail("\"%s\" is not a file. Name one for the results, such as uvscope.xml.", path);
  g_autofree char *folder = g_path_get_dirname(path);
  if (access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : folder, W_OK) != 0)
    return !fail("cannot write %s: %s. Name a file in a folder that exists and is writable.", path,
                 g_strerror(errno));
  return true;
}

bool publish_is_possible(const struct arguments *arguments, const struct budget *budget) {
  const char *junit = option_text(arguments, "junit");
  const char *markdown = option_text(arguments, "markdown");
  if (junit && g_strcmp0(junit, markdown) == 0)
    return !fail("--junit and --markdown both name %s. Give each its own file.", junit);
  return can_write(junit, budget) && can_write(markdown, budget);
}

static bool write_file(const char *path, const char *mode, const struct verdict *verdict,
                       void (*write)(const struct verdict *verdict, FILE *file)) {
  if (!path || !*path)
    return true;
  FILE *file = fopen(path, is_same_file(path, "/dev/stdout") ? "a" : mode);
  if (file)
    write(verdict, file);
  bool is_written = file && !ferror(file);
  if ((file && fclose(file) != 0) || !is_written)
    return !fail("cannot write %s: %s.", path, g_strerror(errno));
  return true;
}

bool publish(const struct verdict *verdict, const struct arguments *arguments) {
  bool is_github =
      !option_text(arguments, "no-github") &&
      (option_text(arguments, "github") || g_strcmp0(g_getenv("GITHUB_ACTIONS"), "true") == 0);
  bool is_json = option_text(arguments, "json");
  (is_json ? write_json : write_text)(verdict, stdout);
  if (is_github) // the runner reads both streams
    write_annotations(verdict, is_json ? stderr : stdout);
  fflush(stdout);
  // Nobody asked for this one, and a container may well lack the runner's file.
  if (is_github)
    write_file(g_getenv("GITHUB_STEP_SUMMARY"), "a", verdict, write_markdown);
  bool has_junit = write_file(option_text(arguments, "junit"), "w", verdict, write_junit);
  return write_file(option_text(arguments, "markdown"), "w", verdict, write_markdown) && has_junit;
}
