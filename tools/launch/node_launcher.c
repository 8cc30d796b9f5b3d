#include "launch/node_launcher.h"

#include <glib/gstdio.h>

#include "base/cli.h"

bool node_launcher_install(char ***environment, const char *variable, const char *node,
                           const char *folder) {
  g_autofree char *libraries = g_shell_quote(g_environ_getenv(*environment, variable));
  g_autofree char *program = g_shell_quote(node);
  g_autofree char *script =
      g_strdup_printf("#!/bin/sh\nexport %s=%s\nexec %s \"$@\"\n", variable, libraries, program);
  g_autofree char *file = g_build_filename(folder, "node", NULL);
  g_autoptr(GError) error = NULL;
  g_mkdir(folder, 0755);
  if (!g_file_set_contents_full(file, script, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0755, &error))
    return !fail("cannot write %s: %s. Set TMPDIR to a writable folder.", file, error->message);
  g_autofree char *path = g_strjoin(":", folder, g_environ_getenv(*environment, "PATH"), NULL);
  *environment = g_environ_setenv(*environment, "PATH", path, true);
  return true;
}
