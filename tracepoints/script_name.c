#include "script_name.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum { MAX_SCHEME = 32, MAX_HOST = 260, MAX_EXTENSION = 6 };

static bool follows_extension(const char *name, const char *end) {
  const char *start = end;
  while (start > name && end - start < MAX_EXTENSION && strchr(LETTERS, start[-1]))
    start--;
  return start < end && start > name && start[-1] == '.';
}

static bool is_file(const char *name) {
  int saved = errno;
  struct stat status;
  bool exists = name[0] == '/' && stat(name, &status) == 0;
  errno = saved;
  return exists;
}

// Bundlers put queries on plain paths too: /c#/app.js is a file, and /app.js?key=1 is not.
// The disk is asked only about a name that would otherwise be cut.
static void cut_query_of_path(char *name) {
  char *first = strpbrk(name, "?#");
  char *mark = first;
  while (mark && !follows_extension(name, mark))
    mark = strpbrk(mark + 1, "?#");
  if (!first || (!mark && !strchr(first, '=') && follows_extension(name, strchr(name, '\0'))) ||
      is_file(name))
    return;
  bool is_in_folder = mark && !memchr(first, '=', (size_t)(mark - first));
  *(is_in_folder ? mark : first) = '\0';
}

// What is left of user:password when the @ was cut off is no host and port.
static bool is_host(const char *text, size_t length) {
  const char *colon = text[0] == '[' ? NULL : memchr(text, ':', length);
  return length <= MAX_HOST && (!colon || colon + 1 + strspn(colon + 1, DIGITS) == text + length);
}

// An @ at the very start is that of a package's scope, as in webpack://@scope/name.
static void drop_credentials(char *authority) {
  char *end = authority + strcspn(authority, "/");
  char *host = end;
  while (host > authority && !(host[-1] == '@' && host - 1 > authority))
    host--;
  if (!is_host(host, (size_t)(end - host)))
    host = end;
  memmove(authority, host, strlen(host) + 1);
}

// Proxies and loaders put one URL inside another.
static void redact_url(char *url) {
  url[strcspn(url, "?#")] = '\0';
  for (char *slashes = strstr(url, "//"); slashes; slashes = strstr(slashes + 1, "//"))
    if (slashes == url || slashes[-1] == ':')
      drop_credentials(slashes + 2);
}

// One letter is a drive, in a source map that was made on Windows.
static size_t scheme_length(const char *name) {
  size_t length = strspn(name, LETTERS) ? strspn(name, LETTERS DIGITS "+-._") : 0;
  return length > 1 && name[length] == ':' ? length : 0;
}

// A loader's own scheme may be followed by anything, the source included.
static bool has_path(const char *url, const char *rest) {
  size_t length = strcspn(rest, "?#");
  if (strncasecmp(url, "data:", 5) == 0 || strncasecmp(url, "javascript:", 11) == 0)
    return false;
  return rest[0] == '/' || strncmp(url, "node:", 5) == 0 ||
         (strspn(rest, LETTERS DIGITS "/-_.") == length && follows_extension(rest, rest + length));
}

void script_name_redact(char *name, size_t capacity) {
  char *url = name + strspn(name, " \t\r\n");
  size_t length = scheme_length(url);
  if (length && !has_path(url, url + length + 1)) {
    char scheme[MAX_SCHEME];
    snprintf(scheme, sizeof scheme, "%.*s", (int)length, url);
    snprintf(name, capacity, "[%s URL]", scheme);
  } else if (length || strncmp(url, "//", 2) == 0) {
    redact_url(url);
  } else {
    cut_query_of_path(name);
  }
}
