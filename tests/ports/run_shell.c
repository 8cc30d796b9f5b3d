// Runs its argument through the system's shell, which may use another C library than this program.
#include <unistd.h>

int main(int argc, char **argv) {
  return argc == 2 ? execl("/bin/sh", "sh", "-c", argv[1], (char *)NULL) : 2;
}
