#include "summary/gate/budget_file.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>

#include "summary/wording.h"

enum { FILE_MAX = 1 << 20 };

struct reader {
  struct budget *budget;
  const char *path;
  char **lines;
  int line;         // the number of the one being parsed
  GHashTable *seen; // what was set, to its line
  const char *problem;
};

// inih counts no lines for us, takes an indented one as the rest of the one before, knows no
// comment that starts with # after a value, and cuts a long line in two.
static char *next_line(char *buffer, int size, void *context) {
  struct reader *reader = context;
  if (reader->problem || !reader->lines[reader->line])
    return NULL;
  char *line = g_strstrip(reader->lines[reader->line++]);
  for (char *at = line; *at; at++) {
    if (strchr(";#", *at) && (at == line || g_ascii_isspace(at[-1]))) {
      *at = '\0';
      break;
    }
  }
  if (g_strlcpy(buffer, line, size) < (gsize)size - 1)
    return buffer;
  reader->problem = say("it is longer than %d bytes. Shorten it, or use the option", size - 2);
  return NULL;
}

static const char *unquoted(const char *value) {
  size_t length = strlen(value);
  bool is_quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
  return is_quoted ? say("%.*s", (int)length - 2, value + 1) : value;
}

// A second value would silently undo the first.
static const char *find_repeat(struct reader *reader, const char *name, const char *value) {
  if (setting_is_list(name, value))
    return NULL;
  const char *equals = g_str_has_prefix(name, "max-") ? strrchr(value, '=') : NULL;
  g_autofree char *scope = g_ascii_strdown(value, equals ? equals - value : 0);
  const char *key = say("%s %s %d", name, g_strstrip(scope), strchr(value, '%') != NULL);
  int earlier = GPOINTER_TO_INT(g_hash_table_lookup(reader->seen, key));
  g_hash_table_insert(reader->seen, (void *)key, GINT_TO_POINTER(reader->line));
  return earlier ? say("is already set on line %d. Remove one of the two", earlier) : NULL;
}

static const char *take_setting(struct reader *reader, const char *name, const char *value) {
  if (!*value)
    return "has no value";
  g_autofree char *folder = g_path_get_dirname(reader->path);
  if (g_str_equal(name, "baseline") && !g_path_is_absolute(value) && !g_str_equal(folder, "."))
    value = say("%s/%s", folder, value);
  const char *problem = budget_set(reader->budget, name, value);
  return problem ? problem : find_repeat(reader, name, value);
}

// A section such as [timers] would look like a scope and be none, so only plain headings pass.
static bool is_heading(const char *section) {
  return g_regex_match_simple("^\\s*(|check|limits|budget|baseline|uvscope)\\s*$", section,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static int take_line(void *context, const char *section, const char *key, const char *value) {
  struct reader *reader = context;
  g_autofree char *name = g_strdelimit(g_ascii_strdown(key, -1), "_", '-');
  const char *problem =
      is_heading(section)
          ? take_setting(reader, name, unquoted(value))
          : say("is in the unknown section [%s]. Use [check], and give a phase or a job kind "
                "in the value, as in max-stall = timers=20ms",
                section);
  if (problem)
    reader->problem = say("%s %s", key, problem);
  return !problem;
}

static bool read_text(const char *path, GString *text) {
  FILE *file = fopen(path, "rb");
  g_string_set_size(text, FILE_MAX);
  g_string_truncate(text, file ? fread(text->str, 1, FILE_MAX, file) : 0);
  const char *problem = !file || ferror(file)           ? g_strerror(errno)
                        : text->len == FILE_MAX         ? "it is 1 MB or more, so it is no budget"
                        : strlen(text->str) < text->len ? "it is not UTF-8 text. Save it as UTF-8"
                                                        : NULL;
  if (file)
    fclose(file);
  return !problem || !fail("cannot read the budget %s: %s.", path, problem);
}

bool budget_file_read(struct budget *budget, const char *path) {
  g_autoptr(GString) text = g_string_new(NULL);
  if (!read_text(path, text))
    return false;
  g_string_replace(text, "\ufeff", "", 0);
  g_string_replace(text, "\u00a0", " ", 0); // as in "100 ms", copied from a web page
  g_auto(GStrv) lines = g_regex_split_simple("\r\n?|\n", text->str, G_REGEX_RAW, 0);
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  struct reader reader = {.budget = budget, .path = path, .lines = lines, .seen = seen};
  int line = ini_parse_stream(next_line, &reader, take_line, &reader);
  if (reader.problem && (!line || line == reader.line))
    return !fail("%s, line %d: %s.", path, reader.line, reader.problem);
  if (line)
    return !fail("%s, line %d: this is no setting. Write it as in max-stall = 100ms, or start a "
                 "comment with #.",
                 path, line);
  return true;
}
