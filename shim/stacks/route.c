#include "stacks/route.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_SEGMENTS = 8, MAX_WORD = 16, MAX_WORDS = 3, MAX_CONSONANTS = 5 };

// These, like plurals, are followed by the name of someone or something.
static const char INTRODUCERS[] =
    " account activate author blog bucket by category channel city code company confirm customer"
    " domain download email file group hello host id invite item key login magic member name order"
    " org organization owner p page patient people person post product profile project r ref repo"
    " reset room s secret session share shop site slug store tag team tenant ticket token topic u"
    " unsubscribe user username verify wiki workspace ";

// These are taken for a part of the route wherever they stand.
static const char ROUTE_WORDS[] =
    " add admin all api archive async batch bulk callback cancel check config count create csv"
    " current daily delete detail details download edit export fast favicon.ico feed find health"
    " heavy history import index index.html info items json latest list live login logout me"
    " metrics monthly new orders pdf preview profile query ready recent refresh register remove"
    " render report reset robots.txt save search settings signup sitemap.xml slow stats status"
    " stream summary sync update upload users validate verify weekly .well-known _next ";

struct segment {
  const char *text;
  size_t length;
};

static bool is_among(struct segment segment, const char *words) {
  char word[MAX_WORD + 3];
  return segment.length <= MAX_WORD &&
         snprintf(word, sizeof word, " %.*s ", (int)segment.length, segment.text) > 2 &&
         !memchr(segment.text, ' ', segment.length) && strstr(words, word);
}

static bool is_lower(char character) {
  return character >= 'a' && character <= 'z';
}

static bool is_version(struct segment segment) {
  return segment.length >= 2 && segment.length <= 3 && segment.text[0] == 'v' &&
         strspn(segment.text + 1, "0123456789") == segment.length - 1;
}

// Letters that could be spoken, and not just hexadecimal digits.
static bool is_word(struct segment word) {
  size_t consonants = 0;
  for (size_t i = 0; i < word.length && consonants <= MAX_CONSONANTS; i++)
    consonants = strchr("aeiouy", word.text[i] | ' ') ? 0 : consonants + 1;
  return word.length <= MAX_WORD && consonants <= MAX_CONSONANTS &&
         (word.length < 8 || strspn(word.text, "abcdef") < word.length);
}

// The last of up to three words, as in `slow-login`, `slow_login` or `slowLogin`. Otherwise empty.
static struct segment last_word(struct segment segment) {
  const char *end = segment.text + segment.length;
  const char *at = segment.text;
  for (int words = 0; words < MAX_WORDS; words++) {
    bool is_capital = words && *at >= 'A' && *at <= 'Z';
    at += words && (*at == '-' || *at == '_');
    struct segment word = {at, is_capital};
    while (at + word.length < end && is_lower(at[word.length]))
      word.length++;
    at += word.length;
    if (word.length < (is_capital ? 2U : 1U) || !is_word(word))
      break;
    if (at == end)
      return word;
  }
  return (struct segment){"", 0};
}

static bool introduces_name(struct segment segment) {
  struct segment word = last_word(segment);
  bool is_plural = word.length > 2 && word.text[word.length - 1] == 's' &&
                   !strchr("su", word.text[word.length - 2]);
  return is_plural || is_among(word, INTRODUCERS);
}

// The name to give a segment in place of its text, or NULL.
static const char *name_for(struct segment segment, bool follows_introducer,
                            const struct route_parameters *parameters) {
  bool holds_value = false;
  for (size_t i = 0; i < parameters->count; i++) {
    const char *value = parameters->each[i].value;
    size_t length = strlen(value);
    if (length == segment.length && memcmp(value, segment.text, length) == 0)
      return parameters->each[i].name;
    holds_value |= length > 2 && memmem(segment.text, segment.length, value, length);
  }
  if (holds_value)
    return "id";
  if (!segment.length || is_version(segment) || is_among(segment, ROUTE_WORDS))
    return NULL;
  return last_word(segment).length && (parameters->is_complete || !follows_introducer) ? NULL
                                                                                       : "id";
}

// What does not fit is left out whole.
static void append(char out[ROUTE_SIZE], const char *lead, struct segment segment) {
  size_t used = strlen(out);
  if (used + strlen(lead) + segment.length < ROUTE_SIZE)
    snprintf(out + used, ROUTE_SIZE - used, "%s%.*s", lead, (int)segment.length, segment.text);
}

static struct segment whole(const char *text) {
  return (struct segment){text, strlen(text)};
}

void route_write(const char *path, const struct route_parameters *parameters, const char *pattern,
                 char out[ROUTE_SIZE]) {
  bool follows_introducer = false;
  out[0] = '\0';
  for (int count = 0; path[0] == '/' && path[1] && count < MAX_SEGMENTS; count++) {
    struct segment segment = {path + 1, strcspn(path + 1, "/")};
    const char *name = name_for(segment, follows_introducer, parameters);
    append(out, name ? "/:" : "/", name ? whole(name) : segment);
    if (segment.length)
      follows_introducer = parameters->has_unknown || (!name && introduces_name(segment));
    path = segment.text + segment.length;
  }
  if (path[0] && strcmp(path, "/") != 0)
    append(out, out[0] ? "/" : "", whole("*"));
  if (strcmp(pattern, "/") != 0)
    append(out, out[0] && pattern[0] == '*' ? "/" : "", whole(pattern));
  if (!out[0])
    append(out, "/", whole(""));
}

void route_keep_path(char *target) {
  target[strcspn(target, "?#")] = '\0';
  const char *host = target[0] == '/' ? NULL : strstr(target, "://");
  if (!host)
    return;
  const char *path = host + 3 + strcspn(host + 3, "/");
  memmove(target, path, strlen(path) + 1);
}

static size_t without_last_slash(const char *text) {
  size_t length = strlen(text);
  return length - (length && text[length - 1] == '/');
}

static struct segment segment_before(const char *text, size_t end) {
  size_t start = end;
  while (start && text[start - 1] != '/')
    start--;
  return (struct segment){text + start, end - start};
}

int route_prefix_length(const char *path, const char *pattern) {
  if (path[0] != '/' || pattern[0] != '/' || strpbrk(pattern, "*?+({["))
    return -1;
  size_t path_end = without_last_slash(path);
  for (size_t end = without_last_slash(pattern); end;) {
    struct segment wanted = segment_before(pattern, end);
    struct segment found = segment_before(path, path_end);
    bool matches =
        memchr(wanted.text, ':', wanted.length) ||
        (wanted.length == found.length && strncasecmp(wanted.text, found.text, found.length) == 0);
    if (!path_end || !matches)
      return -1;
    end -= wanted.length + 1;
    path_end -= found.length + 1;
  }
  return (int)path_end;
}
