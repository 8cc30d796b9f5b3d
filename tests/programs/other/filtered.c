// filtered CALL,CALL… COMMAND…: runs the command, which any other system call kills.
#include <unistd.h>

#include "filter.h"

int main(int argc, char **argv) {
  if (argc > 2 && install_filter(argv[1], true))
    execvp(argv[2], argv + 2);
  return 98;
}
