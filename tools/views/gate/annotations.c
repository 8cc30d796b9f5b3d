#include "summary/wording.h"
#include "views/gate/outputs.h"

static const char *escaped(const char *text, const char *reserved) {
  g_autoptr(GString) out = g_string_new(NULL);
  for (const char *at = text; *at; at++) {
    if (strchr(reserved, *at))
      g_string_append_printf(out, "%%%02X", *at);
    else
      g_string_append_c(out, *at);
  }
  return say("%s", out->str);
}

static const char *property(const char *text) {
  return escaped(text, "%\r\n:,");
}

static const char *path_below(const char *folder, const char *path) {
  size_t length = folder ? strlen(folder) : 0;
  return length > 1 && g_str_has_prefix(path, folder) && path[length] == '/' ? path + length + 1
                                                                             : NULL;
}

// NULL if the file is not in the workspace. A trace from a container or from another job has other
// paths, and then the file is looked for by its path from where the program ran.
static const char *workspace_path(const struct result *result) {
  const char *named = g_getenv("GITHUB_WORKSPACE");
  g_autofree char *workspace = realpath(named && *named ? named : ".", NULL);
  g_autofree char *file = g_canonicalize_filename(
      result->file, g_path_is_absolute(result->recorded_in) ? result->recorded_in : NULL);
  const char *path = path_below(workspace, file);
  if (path)
    return say("%s", path);
  path = path_below(result->recorded_in, file);
  if (path && workspace && g_file_test(say("%s/%s", workspace, path), G_FILE_TEST_IS_REGULAR))
    return say("%s", path);
  return NULL;
}

void write_annotations(const struct verdict *verdict, FILE *file) {
  FOR_EACH (const struct result, result, verdict->results) {
    if (result->outcome == OUTCOME_PASSED)
      continue;
    const char *path = result->file ? workspace_path(result) : NULL;
    const char *title = say("uvscope %s%s", result->name,
                            result->outcome == OUTCOME_UNKNOWN ? " cannot be judged" : "");
    fprintf(file, "::error %stitle=%s::%s\n",
            path ? say("file=%s,line=%u,", property(say_inert(path)), result->line) : "",
            property(title), escaped(result_text(result), "%\r\n"));
  }
}
