#include "analyze/owner.h"

#include "base/say.h"
#include "symbols/text.h"

const char *package_of(const char *path) {
  const char *marker = g_strrstr(path, "node_modules/");
  if (!marker)
    return NULL;
  const char *name = marker + strlen("node_modules/");
  size_t length = strcspn(name, "/");
  if (name[0] == '@' && name[length])
    length += 1 + strcspn(name + length + 1, "/");
  g_autofree char *package = g_strndup(name, length);
  return text_intern(package);
}

// A program that is installed globally, or runs in its own folder, is the user's own code. Not so
// one in a project's node_modules, as Next.js and test runners are.
static const char *own_package(const struct process *process) {
  const char *package = package_of(process->script);
  bool is_own = strstr(process->script, "/lib/node_modules/") ||
                strstr(process->script, "/_npx/") || package == package_of(process->directory);
  return is_own ? package : NULL;
}

static void assign_package(struct frame *frame, const char *package,
                           const struct process *process) {
  frame->package = package == own_package(process) ? NULL : package;
  frame->owner = frame->package ? OWNER_DEPENDENCY : OWNER_USER;
}

// What Next.js generates around the user's modules comes from no file of the project's.
static bool is_glue_of_next(const char *file, const char *script, bool has_map) {
  if (!strstr(script, "/.next/"))
    return false;
  if (file == script)
    return has_map || g_str_has_suffix(script, "runtime.js");
  return url_has_scheme(file) || g_str_has_prefix(file, "webpack/") || strstr(file, "/.next");
}

void assign_script_owner(struct frame *frame, const char *script, bool has_map,
                         const struct process *process) {
  if (g_str_has_prefix(script, "node:") || g_str_has_suffix(script, "]-wrapper"))
    return;
  // A bundle is the user's file, and its map tells which parts came from packages.
  const char *package = package_of(package_of(script) ? script : frame->file);
  if (!package && is_glue_of_next(frame->file, script, has_map))
    package = text_intern("next");
  assign_package(frame, package, process);
}

// The whole name counts: librt.so.1 and librt-2.28.so, but not librtsp.so.
bool is_system_library(const char *path) {
  static GRegex *names;
  if (!names)
    names = g_regex_new("(^|/)(lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|c\\+\\+(abi)?|uv|"
                        "uvscope(-\\w+)?|[atl]san|ubsan|(je|tc|mi)malloc\\w*)"
                        "(\\.musl-\\w+|[-.][\\d.]+)?\\.(so[\\d.]*|dylib)|"
                        "ld-(linux|musl|\\d)[^/]*|\\[vdso\\])( \\(deleted\\))?$"
                        "|^/System/Library/|^/usr/lib/(.*\\.dylib|dyld)$", // macOS's own
                        0, 0, NULL);
  return g_regex_match(names, path, 0, NULL);
}

// Either may be marked as deleted, after an upgrade.
static bool is_program(const char *module, const struct process *process) {
  g_auto(GStrv) a = g_strsplit(module, " (deleted)", 2);
  g_auto(GStrv) b = g_strsplit(process->program, " (deleted)", 2);
  return g_strcmp0(a[0], b[0]) == 0;
}

void note_module(struct process *process, const char *path) {
  const char *name = strstr(path, "/libnode.");
  if (name)
    process->libnode_folder = text_intern(say("%.*s/", (int)(name - path), path));
}

static bool is_installed(const char *module) {
  return g_str_has_prefix(module, "/usr/lib") || g_str_has_prefix(module, "/lib");
}

// Node's own libraries are where its package manager put them. Any other came with an addon.
static bool is_part_of_node(const char *module, const struct process *process) {
  static const char *const stores[] = {"/usr/local/lib",   "/usr/local/Cellar/", "/opt/homebrew/",
                                       "/home/linuxbrew/", "/nix/store/",        "/snap/"};
  if (g_str_has_suffix(module, ".node") || (package_of(module) && strstr(module, ".so")))
    return false;
  for (size_t i = 0; i < G_N_ELEMENTS(stores); i++)
    if (g_str_has_prefix(module, stores[i]))
      return true;
  g_autofree char *programs = g_path_get_dirname(process->program);
  g_autofree char *libraries =
      g_canonicalize_filename("../lib", programs[0] == '/' ? programs : "/");
  g_autofree char *path = g_canonicalize_filename(module, "/");
  return module[0] != '/' || is_program(module, process) || is_installed(module) ||
         g_str_has_prefix(path, libraries) ||
         (process->libnode_folder && g_str_has_prefix(module, process->libnode_folder));
}

void assign_native_owner(struct frame *frame, const char *module, const struct process *process) {
  bool is_runtime_code =
      g_str_has_prefix(frame->function, "uv_") || g_str_has_prefix(frame->function, "std::") ||
      g_str_has_prefix(frame->function, "runtime.") || // Go's
      strcmp(frame->function, "_start") == 0 ||
      (frame->line &&
       (g_str_has_prefix(frame->file, "/usr/include/") || strstr(frame->file, "/include/node/")));
  if (is_runtime_code || is_system_library(module))
    return;
  if (process->is_node) {
    if (!is_part_of_node(module, process))
      assign_package(frame, package_of(module), process);
  } else if (!is_program(module, process) && is_installed(module)) {
    g_autofree char *name = g_path_get_basename(module);
    frame->owner = OWNER_DEPENDENCY;
    frame->package = text_intern(name);
  } else {
    frame->owner = OWNER_USER;
  }
}

void assign_unpacked_addons(struct frame *frames, size_t count) {
  const char *caller = NULL;
  for (size_t i = count; i-- > 0;) {
    struct frame *frame = &frames[i];
    if (!frame->is_native && frame->owner != OWNER_RUNTIME) {
      caller = frame->package;
    } else if (frame->is_native && frame->owner == OWNER_USER && caller) {
      frame->owner = OWNER_DEPENDENCY;
      frame->package = caller;
    }
  }
}
