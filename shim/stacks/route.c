#include "stacks/route.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "stacks/vocabulary.h"

enum { MAX_SEGMENTS = 8, MAX_WORD = 16 };

// These and their plurals are taken for a part of the route wherever they stand.
static const char ROUTE_WORDS[] =
    " .well-known _next account activate add admin all api archive article asset async auth author"
    " batch blog bucket bulk by callback cancel cart category channel check checkout city code"
    " comment company config confirm count create csv current customer daily delete detail domain"
    " download edit email employee event export fast favicon.ico feed file find graphql group"
    " health healthz heavy hello history host id image import index index.html info invite invoice"
    " item json key latest list live login logout me member message metrics monthly name new oauth"
    " oauth2 order org organization owner page patient payment pdf people person post preview"
    " product profile project public query ready recent refresh register remove render repo report"
    " reset robots.txt room rpc save search session settings share shop signup site sitemap.xml"
    " slow static stats status store stream summary sync tag team tenant ticket token topic"
    " unsubscribe update upload user validate verify webhook weekly wiki workspace ";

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

static bool is_common(struct segment segment) {
  return is_among(segment, ROUTE_WORDS) ||
         (segment.length > 3 && segment.text[segment.length - 1] == 's' &&
          is_among((struct segment){segment.text, segment.length - 1}, ROUTE_WORDS));
}

static bool is_version(struct segment segment) {
  return segment.length >= 2 && segment.length <= 3 && segment.text[0] == 'v' &&
         strspn(segment.text + 1, "0123456789") == segment.length - 1;
}

// The name to give a segment in place of its text, or NULL.
static const char *name_for(struct segment segment, bool is_first,
                            const struct route_parameters *parameters, bool *has_unknown_word) {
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
  if (!segment.length || is_version(segment) || is_common(segment))
    return NULL;
  if (!vocabulary_is_plain(segment.text, segment.length))
    return "id";
  if (parameters->is_complete || vocabulary_has(segment.text, segment.length, is_first))
    return NULL;
  *has_unknown_word = true;
  return "id";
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

bool route_write(const char *path, const struct route_parameters *parameters, const char *pattern,
                 char out[ROUTE_SIZE]) {
  bool has_unknown_word = false;
  out[0] = '\0';
  for (int count = 0; path[0] == '/' && path[1] && count < MAX_SEGMENTS; count++) {
    struct segment segment = {path + 1, strcspn(path + 1, "/")};
    const char *name = name_for(segment, count == 0, parameters, &has_unknown_word);
    append(out, name ? "/:" : "/", name ? whole(name) : segment);
    path = segment.text + segment.length;
  }
  if (path[0] && strcmp(path, "/") != 0)
    append(out, out[0] ? "/" : "", whole("*"));
  if (strcmp(pattern, "/") != 0)
    append(out, out[0] && pattern[0] == '*' ? "/" : "", whole(pattern));
  if (!out[0])
    append(out, "/", whole(""));
  return has_unknown_word;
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
