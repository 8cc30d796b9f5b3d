#include "node/entry_script.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "os/os.h"

// Those of Node 18 to 26 whose value may be the next word. V8's own need an =.
// tests/scenarios/node-script.test.js compares this with the table of the Node that it runs.
static const char TAKE_A_VALUE[] =
    " -C -r --allow-fs-read --allow-fs-write --bench-isolation --bench-name-pattern"
    " --bench-reporter --bench-reporter-destination --bench-samples --bench-warmup --conditions"
    " --cpu-prof-dir --cpu-prof-interval --cpu-prof-name --debug-port --diagnostic-dir"
    " --disable-proto --disable-warning --dns-result-order --env-file --env-file-if-exists"
    " --es-module-specifier-resolution --experimental-default-type --experimental-loader"
    " --experimental-package-map --experimental-policy --experimental-specifier-resolution"
    " --experimental-test-isolation --experimental-test-tag-filter --heap-prof-dir"
    " --heap-prof-interval --heap-prof-name --heapsnapshot-near-heap-limit --heapsnapshot-signal"
    " --icu-data-dir --import --input-type --inspect-port --inspect-publish-uid --loader"
    " --localstorage-file --max-http-header-size --max-old-space-size-percentage"
    " --network-family-autoselection-attempt-timeout --openssl-config --policy-integrity"
    " --redirect-warnings --report-dir --report-directory --report-filename --report-signal"
    " --require --secure-heap --secure-heap-min --security-revert --security-reverts"
    " --snapshot-blob --stack-trace-limit --test-concurrency --test-coverage-branches"
    " --test-coverage-exclude --test-coverage-functions --test-coverage-include"
    " --test-coverage-lines --test-global-setup --test-isolation --test-name-pattern"
    " --test-random-seed --test-reporter --test-reporter-destination --test-rerun-failures"
    " --test-shard --test-skip-pattern --test-timeout --title --tls-cipher-list --tls-keylog"
    " --trace-event-categories --trace-event-file-pattern --trace-require-module"
    " --unhandled-rejections --use-largepages --v8-pool-size --vfs-mount --watch-kill-signal"
    " --watch-path ";

// These take the next word in some versions only.
static const char MAY_TAKE_JSON[] = " --config-file --experimental-config-file ";

static const char MEAN_NO_SCRIPT[] =
    " - -e --eval -p --print -pe -i --interactive --run --test --bench --prof-process --vfs-load"
    " --build-sea --build-snapshot-config --experimental-sea-config ";

static char path[PATH_MAX];
static const char *expected;

// Node reads an _ in an option's name as a -.
static bool is_one_of(const char *option, const char *list) {
  char padded[64];
  if (snprintf(padded, sizeof padded, " %.*s ", (int)strcspn(option, "="), option) >=
      (int)sizeof padded)
    return false;
  for (char *at = padded; (at = strchr(at, '_'));)
    *at = '-';
  return strstr(list, padded) != NULL;
}

static const char *next_word(const char *word) {
  return word + strlen(word) + 1;
}

// Clears `is_certain` if the word after the options may be no script. A snapshot can have a main
// function, which gets that word as an argument.
static const char *skip_option(const char *option, const char *end, bool *is_certain) {
  const char *next = next_word(option);
  *is_certain &= !is_one_of(option, " --snapshot-blob ");
  if (strchr(option, '=') || next >= end)
    return next;
  if (!is_one_of(option, MAY_TAKE_JSON))
    return is_one_of(option, TAKE_A_VALUE) ? next_word(next) : next;
  if (strstr(next, ".json"))
    return next_word(next);
  *is_certain = false;
  return next;
}

// The first word that is neither an option nor an option's value, or NULL.
static const char *first_operand(const char *word, const char *end, bool *is_certain) {
  while (word < end && word[0] == '-' && strcmp(word, "--") != 0) {
    if (is_one_of(word, MEAN_NO_SCRIPT))
      return NULL;
    word = skip_option(word, end, is_certain);
  }
  if (word < end && strcmp(word, "--") == 0)
    word = next_word(word);
  return word < end && word[0] && strcmp(word, "-") != 0 ? word : NULL;
}

// In Node's order: the file itself, the file with .js, and then a folder.
static bool resolve(const char *argument, char out[PATH_MAX]) {
  struct stat status;
  char with_extension[PATH_MAX];
  bool is_file = stat(argument, &status) == 0 && !S_ISDIR(status.st_mode);
  return (!is_file && snprintf(with_extension, PATH_MAX, "%s.js", argument) < PATH_MAX &&
          realpath(with_extension, out)) ||
         realpath(argument, out);
}

// PM2 starts each app through a wrapper of its own, and names the app in a variable. For a cluster,
// all such variables come in one, as JSON.
static void look_behind_pm2(void) {
  static const char key[] = "\"pm_exec_path\":\"";
  const char *all = getenv("pm2_env");
  const char *in_json = all ? strstr(all, key) : NULL;
  const char *named = in_json ? in_json + strlen(key) : getenv("pm_exec_path");
  char app[PATH_MAX];
  char resolved[PATH_MAX];
  if (!named || !strstr(path, "/pm2/lib/ProcessContainer"))
    return;
  snprintf(app, sizeof app, "%.*s", (int)strcspn(named, in_json ? "\"" : ""), named);
  if (resolve(app, resolved))
    memcpy(path, resolved, PATH_MAX);
}

static bool is_single_executable(void) {
  bool (*ask_node)(void) = dlsym(RTLD_DEFAULT, "_ZN4node3sea18IsSingleExecutableEv");
  dlerror(); // the host must not find a failure of ours there
  return ask_node && ask_node();
}

// A program that embeds Node, or that pkg has built, reads its arguments in its own way. Only its
// name tells it from node, nodejs, node22 or node-v22.1.
static bool is_plain_node(void) {
  char program[PATH_MAX];
  const char *name = os_executable_path(program, sizeof program) ? strrchr(program, '/') : NULL;
  if (!name || strncmp(name, "/node", 5) != 0)
    return false;
  name += strncmp(name, "/nodejs", 7) == 0 ? 7 : 5;
  name += strspn(name, "-_.v0123456789");
  return !*name || strcmp(name, " (deleted)") == 0;
}

static bool is_from_snapshot_by_variable(void) {
  const char *options = getenv("NODE_OPTIONS");
  return options && (strstr(options, "--snapshot-blob") || strstr(options, "--snapshot_blob"));
}

const char *entry_script(void) {
  static char words[8192];
  expected = NULL;
  if (is_single_executable())
    return "";
  size_t size = os_command_line(words, sizeof words);
  while (size && words[size - 1]) // a word that was cut short could name another file
    size--;
  bool is_certain = is_plain_node() && !is_from_snapshot_by_variable();
  const char *operand = first_operand(next_word(words), words + size, &is_certain);
  if (!operand || !resolve(operand, path)) {
    expected = is_certain ? "" : NULL;
    return "";
  }
  look_behind_pm2();
  expected = path;
  return is_certain ? path : "";
}

const char *entry_script_expected(void) {
  return expected;
}
