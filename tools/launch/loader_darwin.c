#include <libproc.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/loader.h"
#include "launch/node_launcher.h"
#include "launch/preflight.h"
#include "launch/shim_path.h"
#include "target/macho_file.h"

const struct loader loader = {"libuvscope.dylib", "DYLD_INSERT_LIBRARIES", ":", .has_lttng = false};

char *loader_own_path(void) {
  char path[PROC_PIDPATHINFO_MAXSIZE];
  return proc_pidpath(getpid(), path, sizeof path) > 0 ? g_strdup(path) : NULL;
}

bool loader_reads(const char *path) {
  return macho_file_read(path, MACHO_FOR_ARM64).is_macho;
}

const char *loader_shim_folder(const char *path) {
  (void)path;
  return "";
}

static bool is_protected(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && (status.st_flags & SF_RESTRICTED);
}

static char *hardened_obstacle(const char *path, const struct macho_file *file) {
  const char *lacks = file->ignores_variables   ? "allow-dyld-environment-variables"
                      : file->refuses_libraries ? "disable-library-validation"
                      : file->refuses_patches   ? "allow-unsigned-executable-memory"
                                                : NULL;
  return lacks ? g_strdup_printf("%s has the hardened runtime without the entitlement %s, so it "
                                 "cannot take the shim. Record a copy, signed again with "
                                 "`codesign --force --sign - COPY`.",
                                 path, lacks)
               : NULL;
}

char *loader_obstacle(const char *path) {
  if (is_protected(path))
    return NULL;
  g_autofree char *shim = shim_file_in("");
  unsigned cpus = macho_file_read(shim, MACHO_FOR_ARM64).cpus;
  struct macho_file file = macho_file_read(path, cpus);
  if (cpus && !(file.cpus & cpus))
    return g_strdup_printf("%s is built for another CPU than the shim. Use a uvscope built for it.",
                           path);
  if (preflight_changes_user(path))
    return g_strdup_printf("%s is set-uid or set-gid, so the loader ignores %s for it. Record a "
                           "plain copy of it.",
                           path, loader.variable);
  return hardened_obstacle(path, &file);
}

char *loader_caveat(const char *path) {
  return is_protected(path)
             ? g_strdup_printf(
                   "System Integrity Protection drops %s as %s starts. A `node` that it "
                   "finds on PATH is still recorded; for any other program, put "
                   "`uvscope record --` directly in front of that one.",
                   loader.variable, path)
             : NULL;
}

// A Node that cannot take the shim is left alone, since dyld would end it for the attempt.
bool loader_carry_across_launchers(char ***environment) {
  g_autofree char *node = g_find_program_in_path("node");
  g_autofree char *obstacle = node ? preflight_obstacle(node) : NULL;
  if (!node || obstacle)
    return true;
  g_autofree char *key =
      g_strjoin("\n", node, g_environ_getenv(*environment, loader.variable), NULL);
  g_autofree char *folder = shim_lasting_name(key, "Node must be reachable from /bin/sh");
  return folder && node_launcher_install(environment, loader.variable, node, folder);
}
