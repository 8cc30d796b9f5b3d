#include "measure/job_kinds.h"

#include <stdio.h>
#include <string.h>

#include "measure/job.h"
#include "os/os.h"

enum next_step { STEP_UNDESCRIBED, STEP_NONE, STEP_NODE_CLASS, STEP_NAPI_CALLBACK };
enum { KIND_OTHER = 0, FIRST_FS_KEY = 64 };

// Node's ThreadPoolWork is {vtable, environment, request, label}, and the job class of Node-API
// goes on with {napi_env, data, execute}. See src/node_internals.h and src/node_api.cc.
enum {
  NODE_VTABLE_WORD = -2,
  NODE_LABEL_WORD = sizeof(uv_work_t) / sizeof(uintptr_t),
  NAPI_EXECUTE_WORD = NODE_LABEL_WORD + 3,
};

// In the order of enum uv_fs_type, which only ever grows at its end.
static const char *const fs_calls[] = {
    "custom",    "open",      "close",  "read",    "write",    "sendfile", "stat",    "lstat",
    "fstat",     "ftruncate", "utime",  "futime",  "access",   "chmod",    "fchmod",  "fsync",
    "fdatasync", "unlink",    "rmdir",  "mkdir",   "mkdtemp",  "rename",   "scandir", "link",
    "symlink",   "readlink",  "chown",  "fchown",  "realpath", "copyfile", "lchown",  "opendir",
    "readdir",   "closedir",  "statfs", "mkstemp", "lutime"};

static struct job_kind kinds[JOB_KIND_MAX] = {
    [KIND_OTHER] = {.key = UINTPTR_MAX, .next_step = STEP_NONE, .label = "other"}};
static uintptr_t node_start;
static uintptr_t node_end;

void job_kinds_set_node_range(uintptr_t start, uintptr_t end) {
  node_start = start;
  node_end = end;
}

const struct job_kind *job_kind_at(unsigned kind) {
  return kinds[kind].next_step == STEP_UNDESCRIBED ? NULL : &kinds[kind];
}

typedef enum next_step describe_fn(struct job_kind *kind, const void *request);

static inline unsigned intern(uintptr_t key, describe_fn *describe, const void *request) {
  unsigned first = (unsigned)((key * 0x9e3779b97f4a7c15U) >> 56);
  for (unsigned probe = 0; probe < JOB_KIND_MAX; probe++) {
    unsigned index = (first + probe) % JOB_KIND_MAX;
    struct job_kind *kind = &kinds[index];
    uintptr_t found = PEEK(kind->key);
    if (!found && atomic_compare_exchange_strong(&kind->key, &found, key)) {
      kind->next_step = describe(kind, request);
      return index;
    }
    // While another thread describes the kind, a second entry spares this one the wait. The
    // analyzer joins kinds of the same name.
    if (found == key && kind->next_step != STEP_UNDESCRIBED)
      return index;
  }
  return KIND_OTHER;
}

static enum next_step describe_request(struct job_kind *kind, const void *request) {
  uv_req_type type = ((const uv_req_t *)request)->type;
  kind->family = type == UV_GETADDRINFO || type == UV_GETNAMEINFO ? FAMILY_DNS : FAMILY_LIBUV;
  size_t call = kind->key - FIRST_FS_KEY;
  if (type == UV_FS)
    snprintf(kind->label, sizeof kind->label, "fs.%s",
             call < sizeof fs_calls / sizeof *fs_calls ? fs_calls[call] : "other");
  else
    snprintf(kind->label, sizeof kind->label, "%s",
             type == UV_GETADDRINFO   ? "dns.lookup"
             : type == UV_GETNAMEINFO ? "dns.lookupService"
                                      : "random");
  return STEP_NONE;
}

unsigned job_kind_of_request(const uv_req_t *request) {
  uintptr_t key = request->type == UV_FS
                      ? (uintptr_t)FIRST_FS_KEY + (uint8_t)((const uv_fs_t *)request)->fs_type
                      : (uintptr_t)request->type;
  return intern(key, describe_request, request);
}

// The first job of each kind is read without trust, and vouches for the layout of the rest.
static uintptr_t word_near(const void *request, int index) {
  uintptr_t word = 0;
  os_read_stable((uintptr_t)((const uintptr_t *)request + index), &word, sizeof word);
  return word;
}

static bool is_in_node(uintptr_t address) {
  return address >= node_start && address < node_end;
}

static enum next_step describe_callback(struct job_kind *kind, const void *request) {
  kind->family = FAMILY_CALLBACK;
  kind->address = kind->key;
  return request && is_in_node(kind->key) && is_in_node(word_near(request, NODE_VTABLE_WORD))
             ? STEP_NODE_CLASS
             : STEP_NONE;
}

static enum next_step describe_node_class(struct job_kind *kind, const void *request) {
  kind->family = FAMILY_NODE;
  kind->address = kind->key;
  uintptr_t label = word_near(request, NODE_LABEL_WORD);
  if (is_in_node(label))
    os_read_stable(label, kind->label, sizeof kind->label - 1);
  return strcmp(kind->label, "node_api") == 0 ? STEP_NAPI_CALLBACK : STEP_NONE;
}

unsigned job_kind_of_work(const uv_work_t *request, uv_work_cb work) {
  const uintptr_t *words = (const uintptr_t *)request;
  unsigned kind = intern((uintptr_t)work, describe_callback, request);
  if (PEEK(kinds[kind].next_step) == STEP_NODE_CLASS)
    kind = intern(words[NODE_VTABLE_WORD], describe_node_class, request);
  if (PEEK(kinds[kind].next_step) == STEP_NAPI_CALLBACK)
    kind = intern(words[NAPI_EXECUTE_WORD], describe_callback, NULL);
  return kind;
}
