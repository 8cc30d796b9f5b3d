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
static const char *workspace_path(const struct culprit *culprit) {
  const char *named = g_getenv("GITHUB_WORKSPACE");
  g_autofree char *workspace = realpath(named && *named ? named : ".", NULL);
  g_autofree char *file = g_canonicalize_filename(
      culprit->file, g_path_is_absolute(culprit->recorded_in) ? culprit->recorded_in : NULL);
  const char *path = path_below(workspace, file);
  if (path)
    return say("%s", path);
  path = path_below(culprit->recorded_in, file);
  if (path && workspace && g_file_test(say("%s/%s", workspace, path), G_FILE_TEST_IS_REGULAR))
    return say("%s", path);
  return NULL;
}

// A function can be blamed on one line here and on another there. Those with no name are told apart
// by their lines.
static bool is_same_place(const struct culprit *a, const struct culprit *b) {
  return a->file && a->file == b->file && a->function == b->function &&
         (a->line == b->line || a->function[0] != '(');
}

// What every result says of this culprit, or NULL if an earlier result has it.
static const char *whole_text(const struct verdict *verdict, const struct result *own,
                              const struct culprit *culprit) {
  const char *text = NULL;
  FOR_EACH (const struct result, result, verdict->results) {
    FOR_EACH_VALUE (const struct culprit, other, result->culprits) {
      if (other == culprit)
        text = culprit_text(own, culprit);
      else if (is_same_place(other, culprit) && !text)
        return NULL;
      else if (is_same_place(other, culprit) && result == own)
        text = say("%s\nalso %s", text, culprit_text(result, other));
      else if (is_same_place(other, culprit))
        text = say("%s\nalso %s: %s", text, result->name, result->summary);
    }
  }
  return text;
}

static void annotate(FILE *file, const struct result *result, const struct culprit *culprit,
                     const char *text) {
  const char *path = culprit && culprit->file && culprit->line ? workspace_path(culprit) : NULL;
  const char *title = say("uvscope %s%s", result->name,
                          result->outcome == OUTCOME_UNKNOWN ? " cannot be judged" : "");
  fprintf(file, "::error %stitle=%s::%s\n",
          path ? say("file=%s,line=%u,", property(say_inert(path)), culprit->line) : "",
          property(title), escaped(text, "%\r\n"));
}

void write_annotations(const struct verdict *verdict, FILE *file) {
  FOR_EACH (const struct result, result, verdict->results) {
    if (result->outcome != OUTCOME_PASSED && !result->culprits->len)
      annotate(file, result, NULL, result_text(result));
    FOR_EACH_VALUE (const struct culprit, culprit, result->culprits) {
      const char *text = whole_text(verdict, result, culprit);
      if (text)
        annotate(file, result, culprit, text);
    }
  }
}
