#include "analyze/tooling_table.h"

#include <stdbool.h>

#include "base/pattern.h"

// Each word is a package's name or a path. The first row that matches holds.
static const struct {
  enum tool_kind kind;
  const char *patterns;
} tools[] = {
    // A compiler leaves these in its output, so they run in production too.
    {TOOL_NONE, "@babel/runtime* babel-runtime babel-polyfill"},
    {TOOL_LOADER, "jest-runtime jest-resolve @jest/transform vite-node vite/*/module-runner.js "
                  "vitest/dist/module-evaluator.js"},
    {TOOL_RUNNER, "jest jest-* @jest/* vitest @vitest/* tinypool mocha ava jasmine jasmine-core "
                  "node:internal/test_runner/*"},
    {TOOL_HELPER, "typescript ts-jest ts-node tsx @babel/* babel-* @swc/core @swc/jest @swc-node/* "
                  "esbuild sucrase vite vite-* @vitejs/* rollup @rollup/* rolldown pirates"},
    {TOOL_HELPER, "nyc c8 istanbul-* @istanbuljs/* v8-to-istanbul source-map-support @jridgewell/* "
                  "tinyglobby fdir"},
};

static const struct {
  const char *name;
  const char *patterns;
} programs[] = {
    {"npm", "npm/bin/np?-cli.js"},
    {"pnpm", "bin/pnp?.?js dist/pnpm.?js"},
    {"yarn", "yarn*/bin/yarn.js .yarn/releases/"},
    {"corepack", "corepack/dist/"},
    {"tsc", "typescript/bin/tsc"},
    {"babel", "@babel/cli/bin/"},
    {"eslint", "eslint/bin/eslint.js"},
    {"prettier", "prettier/bin/"},
};

static bool names(const char *pattern, const char *file, const char *package) {
  return (package && pattern_matches(pattern, package)) ||
         (strchr(pattern, '/') && pattern[0] != '@' && path_matches(pattern, file));
}

static bool any_names(const char *patterns, const char *file, const char *package) {
  g_auto(GStrv) words = g_strsplit(patterns, " ", 0);
  for (char **word = words; *word; word++)
    if (names(*word, file, package))
      return true;
  return false;
}

enum tool_kind tool_kind_of(const char *file, const char *package, const GPtrArray *extra) {
  for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
    if (any_names(tools[i].patterns, file, package))
      return tools[i].kind;
  for (guint i = 0; i < extra->len; i++)
    if (names(extra->pdata[i], file, package) || path_matches(extra->pdata[i], file))
      return TOOL_RUNNER;
  return TOOL_NONE;
}

const char *tool_program(const char *script) {
  for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
    if (any_names(programs[i].patterns, script, NULL))
      return programs[i].name;
  return NULL;
}
