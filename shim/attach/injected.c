// Where the thread that `uvscope attach` starts in a process arrives, once it has loaded the shim.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "attach_protocol.h"
#include "helper/helper.h"
#include "helper/session.h"
#include "os/os_linux.h"
#include "patch/arch.h"
#include "private_library.h"

__attribute__((visibility("default"))) void uvscope_serve(void);

enum { LOAD_FLAGS = RTLD_NOW | RTLD_LOCAL };

// A container may lack them. A library loaded from memory answers to its own name from then on.
// They come with those that others need first.
static void load_missing_libraries(void) {
  bool has_decoder = arch_open_decoder();
  arch_close_decoder();
  if (has_decoder && LIBRARY_OPEN(UVSCOPE_LIBUNWIND, LOAD_FLAGS))
    return;
  for (int fd = ATTACH_FIRST_LIBRARY_FD; fd < ATTACH_FILES_END; fd++) {
    char path[40];
    snprintf(path, sizeof path, ATTACH_FILES "%d", fd);
    dlopen(path, LOAD_FLAGS);
  }
}

void uvscope_serve(void) {
  struct host_calls calls;
  if (read(ATTACH_CALLS_READ_FD, &calls, sizeof calls) != sizeof calls)
    return;
  os_adopt_calls(&calls);
  load_missing_libraries();
  if (session_take_helper())
    helper_run();
}
