// Runs the parts of the macOS launcher that need no Mac.
// Usage: launch_probe read FILE, or launch_probe node FOLDER NODE VARIABLE, which prints PATH.
#include <stdio.h>

#include "base/cli.h"
#include "launch/node_launcher.h"
#include "target/macho_file.h"

int main(int argc, char **argv) {
  if (argc == 3) {
    struct macho_file file = macho_file_read(argv[2], MACHO_FOR_ARM64);
    printf("{\"macho\": %d, \"cpus\": %u, \"refuses\": [%d, %d, %d]}\n", file.is_macho, file.cpus,
           file.ignores_variables, file.refuses_libraries, file.refuses_patches);
    return 0;
  }
  g_auto(GStrv) environment = g_get_environ();
  if (argc != 5 || !node_launcher_install(&environment, argv[4], argv[3], argv[2]))
    return EXIT_TROUBLE;
  printf("%s", g_environ_getenv(environment, "PATH"));
  return 0;
}
