#include "node/service_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/options.h"

static char name[128];

// Takes the opening quote, and returns the closing one or the end.
static const char *string_end(const char *at) {
  for (at++; *at && *at != '"'; at++)
    at += at[0] == '\\' && at[1];
  return at;
}

// The opening quote of a string that is a member of the outermost object; or NULL.
static const char *member(const char *json, const char *key) {
  size_t length = strlen(key);
  int depth = 0;
  for (const char *at = json; *at; at += *at != '\0') {
    depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    if (*at != '"')
      continue;
    if (depth == 1 && strncmp(at + 1, key, length) == 0 &&
        strncmp(at + 1 + length, "\":\"", 3) == 0)
      return at + length + 3;
    at = string_end(at);
  }
  return NULL;
}

static bool take_member(const char *json, const char *key) {
  const char *at = json ? member(json, key) : NULL;
  size_t length = 0;
  for (const char *end = at ? string_end(at++) : NULL; at != end && length < sizeof name - 1;
       at++) {
    at += at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
    name[length++] = *at;
  }
  name[length] = '\0';
  return length;
}

static bool take_variable(const char *key) {
  const char *value = secure_getenv(key);
  return value && snprintf(name, sizeof name, "%s", value) > 0;
}

// A name that fills the buffer may have been cut inside a character.
static const char *whole_characters(void) {
  size_t length = strlen(name), last = length - 1;
  if (length < sizeof name - 1)
    return name;
  while (last > length - 4 && ((unsigned char)name[last] & 0xc0) == 0x80)
    last--;
  unsigned char lead = (unsigned char)name[last];
  if (lead >= 0xc0 && length - last < 2U + (lead >= 0xe0) + (lead >= 0xf0))
    name[last] = '\0';
  return name;
}

// A worker of a PM2 cluster starts with the daemon's variables, and the app's own in one, as JSON.
const char *service_name(void) {
  static const char *const keys[] = {"UVSCOPE_SERVICE", "OTEL_SERVICE_NAME"};
  if (options.is_injected) // another thread may be changing the environment
    return "";
  const char *app = secure_getenv("pm2_env");
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
    if (take_member(app, keys[i]) || take_variable(keys[i]))
      return whole_characters();
  return take_member(app, "name") || (secure_getenv("pm_exec_path") && take_variable("name"))
             ? whole_characters()
             : "";
}
