#include "launch/shim_path.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "cli/cli.h"

#define SHIM_FILE "libuvscope.so"
#define PRELOAD_SEPARATORS " :$" // the loader splits at the first two, and expands the third

char *shim_path(void) {
  g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *folder = g_path_get_dirname(self ? self : ".");
  g_autofree char *path = g_canonicalize_filename("../lib/" SHIM_FILE, self ? folder : NULL);
  if (access(path, R_OK) == 0)
    return g_steal_pointer(&path);
  notify("cannot find the shim at %s. Keep the bin and lib folders of uvscope side by side.", path);
  return NULL;
}

// A link with a plain name, which stays: descendants may outlive us and start others.
static char *link_to(const char *shim) {
  const char *base = strpbrk(g_get_tmp_dir(), PRELOAD_SEPARATORS) ? "/tmp" : g_get_tmp_dir();
  g_autofree char *folder = g_strdup_printf("%s/uvscope-links-%u", base, (unsigned)getuid());
  GStatBuf status;
  g_mkdir(folder, 0711);
  if (g_lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid() ||
      (status.st_mode & 022)) {
    notify("the shim's path has a space or a colon, and %s is not safe for a link to it. "
           "Set TMPDIR to a folder of your own, or move uvscope.",
           folder);
    return NULL;
  }
  g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, shim, -1);
  g_autofree char *link = g_strdup_printf("%s/%.16s", folder, hash);
  // To the whole folder, since the loader resolves no link when it expands the shim's $ORIGIN.
  g_autofree char *home = g_path_get_dirname(shim);
  if (symlink(home, link) == 0 || errno == EEXIST)
    return g_build_filename(link, SHIM_FILE, NULL);
  notify("cannot make the link %s: %s. Set TMPDIR to a writable folder.", link, g_strerror(errno));
  return NULL;
}

char **shim_environment(const char *program) {
  (void)program;
  g_autofree char *shim = shim_path();
  g_autofree char *entry = !shim                               ? NULL
                           : strpbrk(shim, PRELOAD_SEPARATORS) ? link_to(shim)
                                                               : g_strdup(shim);
  if (!entry)
    return NULL;
  // Last, since a sanitizer's runtime or an allocator may need to be first.
  const char *others = g_getenv("LD_PRELOAD");
  g_autofree char *preload =
      others && *others ? g_strconcat(others, ":", entry, NULL) : g_strdup(entry);
  return g_environ_setenv(g_get_environ(), "LD_PRELOAD", preload, true);
}
