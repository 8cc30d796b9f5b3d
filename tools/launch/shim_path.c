#include "launch/shim_path.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/loader.h"
#include "launch/preflight.h"

char *shim_file_in(const char *subfolder) {
  g_autofree char *self = loader_own_path();
  g_autofree char *folder = self ? g_path_get_dirname(self) : NULL;
  g_autofree char *relative = g_build_filename("../lib", subfolder, loader.shim_file, NULL);
  return g_canonicalize_filename(relative, folder);
}

static char *readable_shim(const char *subfolder) {
  g_autofree char *path = shim_file_in(subfolder);
  if (access(path, R_OK) == 0)
    return g_steal_pointer(&path);
  notify("cannot find the shim at %s. Keep the bin and lib folders of uvscope side by side.", path);
  return NULL;
}

char *shim_path(void) {
  return readable_shim("");
}

char *shim_lasting_name(const char *key, const char *purpose) {
  const char *base = strpbrk(g_get_tmp_dir(), loader.separators) ? "/tmp" : g_get_tmp_dir();
  g_autofree char *folder = g_strdup_printf("%s/uvscope-links-%u", base, (unsigned)getuid());
  GStatBuf status;
  g_mkdir(folder, 0711);
  if (g_lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid() ||
      (status.st_mode & 022)) {
    notify("%s, and %s is not safe for a link to it. "
           "Set TMPDIR to a folder of your own, or move uvscope.",
           purpose, folder);
    return NULL;
  }
  g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
  return g_strdup_printf("%s/%.16s", folder, hash);
}

static char *link_to(const char *shim) {
  g_autofree char *link = shim_lasting_name(shim, "the shim's path has a space or a colon");
  if (!link)
    return NULL;
  // To the whole folder, since the loader resolves no link when it expands the shim's $ORIGIN.
  g_autofree char *home = g_path_get_dirname(shim);
  if (symlink(home, link) == 0 || errno == EEXIST)
    return g_build_filename(link, loader.shim_file, NULL);
  notify("cannot make the link %s: %s. Set TMPDIR to a writable folder.", link, g_strerror(errno));
  return NULL;
}

char **shim_environment(const char *program) {
  g_autofree char *binary = preflight_binary(program);
  g_autofree char *shim = readable_shim(binary ? loader_shim_folder(binary) : "");
  g_autofree char *entry = !shim                              ? NULL
                           : strpbrk(shim, loader.separators) ? link_to(shim)
                                                              : g_strdup(shim);
  if (!entry)
    return NULL;
  // Last, since a sanitizer's runtime or an allocator may need to be first.
  const char *others = g_getenv(loader.variable);
  g_autofree char *preload =
      others && *others ? g_strconcat(others, ":", entry, NULL) : g_strdup(entry);
  g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), loader.variable, preload, true);
  return loader_carry_across_launchers(&environment) ? g_steal_pointer(&environment) : NULL;
}
