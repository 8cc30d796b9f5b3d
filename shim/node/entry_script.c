#include "node/entry_script.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/os.h"

static bool is_one_of(const char *word, const char *list) {
  char padded[64];
  return snprintf(padded, sizeof padded, " %s ", word) < (int)sizeof padded && strstr(list, padded);
}

static bool means_no_script(const char *option) {
  return is_one_of(option, " - -e --eval -p --print -pe -i --interactive --run --test ") ||
         strncmp(option, "--eval=", 7) == 0 || strncmp(option, "--print=", 8) == 0;
}

// Only options whose value may name a file matter: any other value is skipped for naming none.
static bool takes_a_path(const char *option) {
  return is_one_of(option, " -r --require --import --loader --experimental-loader -C --conditions "
                           "--env-file --env-file-if-exists --openssl-config --icu-data-dir "
                           "--cpu-prof-dir --heap-prof-dir --diagnostic-dir --report-dir "
                           "--report-directory --redirect-warnings --watch-path --snapshot-blob "
                           "--allow-fs-read --allow-fs-write --experimental-policy --title "
                           "--experimental-config-file --localstorage-file --tls-keylog ");
}

static bool resolve(const char *argument, char path[PATH_MAX]) {
  char with_extension[PATH_MAX];
  return (snprintf(with_extension, PATH_MAX, "%s.js", argument) < PATH_MAX &&
          realpath(with_extension, path)) ||
         realpath(argument, path);
}

// PM2 starts each app through a wrapper of its own, and names the app in a variable.
static const char *behind_pm2(char path[PATH_MAX]) {
  const char *app = getenv("pm_exec_path");
  char resolved[PATH_MAX];
  if (app && strstr(path, "/pm2/lib/ProcessContainer") && resolve(app, resolved))
    memcpy(path, resolved, PATH_MAX);
  return path;
}

const char *entry_script(void) {
  static char path[PATH_MAX];
  static char arguments[8192];
  const char *end = arguments + os_command_line(arguments, sizeof arguments);
  const char *previous = arguments;
  for (const char *word = previous + strlen(previous) + 1; word < end && !means_no_script(word);
       previous = word, word += strlen(word) + 1)
    if (word[0] != '-' && !takes_a_path(previous) && resolve(word, path))
      return behind_pm2(path);
  return "";
}
