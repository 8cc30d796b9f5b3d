#include "entry/children.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/options.h"
#include "core/unrecorded.h"
#include "entry/child_program.h"
#include "os/os_linux.h"

#define PRELOAD "LD_PRELOAD="
#define PREFIX "UVSCOPE_"
#define ADDED PREFIX "ADDED=1" // what follows was not in the parent's list

enum { VARIABLES_MAX = 16, LARGEST_ENVIRONMENT = 4096 };

// Copies, since a program may write over its environment.
static struct {
  char shim[PATH_MAX];
  const char *shim_name;
  char text[2 * PATH_MAX];
  char *variables[VARIABLES_MAX];
  size_t count;
} own;

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void copy_variables(void) {
  size_t used = 0;
  for (char **entry = environ; *entry && own.count < VARIABLES_MAX; entry++) {
    size_t size =
        starts_with(*entry, PREFIX) && strcmp(*entry, ADDED) != 0 ? strlen(*entry) + 1 : 0;
    if (size && used + size <= sizeof own.text) {
      own.variables[own.count++] = memcpy(own.text + used, *entry, size);
      used += size;
    }
  }
}

static void hide_added(void) {
  bool is_added = false;
  for (char **entry = environ; *entry; entry++) {
    is_added |= strcmp(*entry, ADDED) == 0;
    *entry = is_added ? NULL : *entry;
  }
}

void children_load(void) {
  Dl_info shim;
  char folder[PATH_MAX] = "";
  if (options.is_injected || !environ)
    return;
  copy_variables();
  hide_added();
  if (options.is_on_demand || !dladdr(&own, &shim) ||
      (shim.dli_fname[0] != '/' && !getcwd(folder, sizeof folder)))
    return;
  if (snprintf(own.shim, PATH_MAX, "%s%s%s", folder, *folder ? "/" : "", shim.dli_fname) < PATH_MAX)
    own.shim_name = strrchr(own.shim, '/') + 1;
}

bool children_are_followed(void) {
  return own.shim_name;
}

// The loader takes the last.
static const char *find(char *const *environment, const char *name, size_t length) {
  const char *found = NULL;
  for (; environment && *environment; environment++)
    found = strncmp(*environment, name, length) == 0 ? *environment + length : found;
  return found;
}

static const char *preloads_of(const struct child *child) {
  const char *list = find(child->environment, PRELOAD, strlen(PRELOAD));
  return list ? list : "";
}

static size_t count_of(char *const *environment) {
  size_t count = 0;
  while (environment && environment[count])
    count++;
  return count;
}

static bool is_complete(const struct child *child) {
  return strstr(preloads_of(child), own.shim_name) &&
         find(child->environment, PREFIX "DIR=", strlen(PREFIX "DIR="));
}

static size_t list_size(const struct child *child) {
  return count_of(child->environment) + VARIABLES_MAX + 3;
}

size_t child_room(const struct child *child) {
  if (!children_are_followed() || (is_complete(child) && !unrecorded_is_prepared()))
    return 1;
  size_t text = sizeof PRELOAD + strlen(own.shim) + strlen(preloads_of(child)) + 2;
  size_t words = list_size(child) + text / sizeof(char *) + 1;
  return words <= LARGEST_ENVIRONMENT ? words : 1;
}

static void add_shim(struct child *child, char **room) {
  char *text = (char *)(room + list_size(child));
  const char *preloads = preloads_of(child);
  size_t count = count_of(child->environment);
  for (size_t i = 0; i < count; i++)
    room[i] = child->environment[i];
  room[count++] = ADDED;
  for (size_t i = 0; i < own.count; i++)
    if (!find(child->environment, own.variables[i], strcspn(own.variables[i], "=") + 1))
      room[count++] = own.variables[i];
  if (!strstr(preloads, own.shim_name)) {
    stpcpy(stpcpy(stpcpy(stpcpy(text, PRELOAD), own.shim), " "), preloads);
    room[count++] = text;
  }
  room[count] = NULL;
  child->environment = room;
}

// Or the loader, or the shim itself, would complain in the child's output.
static void remove_shim(struct child *child, char **room) {
  char *text = (char *)(room + list_size(child));
  char *end = stpcpy(text, PRELOAD);
  for (const char *at = preloads_of(child); *(at += strspn(at, " :"));) {
    size_t length = strcspn(at, " :");
    if (!memmem(at, length, own.shim_name, strlen(own.shim_name)))
      end = stpcpy(mempcpy(end, at, length), ":");
    at += length;
  }
  size_t count = 0;
  for (char *const *entry = child->environment; entry && *entry; entry++)
    if (!starts_with(*entry, PRELOAD))
      room[count++] = *entry;
  if (end[-1] == ':') {
    end[-1] = '\0';
    room[count++] = text;
  }
  room[count] = NULL;
  child->environment = room;
}

static const char *obstacle_to(const struct child_program *program) {
  if (access(own.shim, R_OK) != 0)
    return "it was started as another user, or in another root, and could not read the shim; "
           "install uvscope where it can";
  if (access(options.directory, W_OK | X_OK) != 0 && errno != ENOENT)
    return "it was started as another user, who may not write in the trace's folder; start all as "
           "one user, or record into a folder that both can write";
  return program->loads_shim ? NULL
                             : "it was started with an environment of its own, and is static, "
                               "set-uid or built for another C library; let it inherit LD_PRELOAD";
}

void child_prepare(struct child *child, char **room) {
  int saved_errno = errno;
  struct child_program program;
  if (child_room(child) > 1 && os_may_write_files() && child_program_inspect(child, &program)) {
    const char *obstacle = obstacle_to(&program);
    if (!obstacle && !is_complete(child))
      add_shim(child, room);
    if (obstacle && unrecorded_is_prepared())
      remove_shim(child, room);
    child->unrecorded = program.may_use_libuv ? obstacle : NULL;
  }
  errno = saved_errno;
}
