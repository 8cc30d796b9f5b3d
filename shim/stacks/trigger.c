#include "stacks/trigger.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "os/os.h"
#include "stacks/native_unwind.h"

enum { CONNECTIONS = 1024, MAX_FUNCTION_SIZE = 16384 };
enum { BOUND_FLAG = 0x2000 }; // from libuv's src/uv-common.h

// Ticks and promise jobs run before these return, so they have the trigger of their callback.
static struct dispatcher {
  const char *symbol, *text;
  uintptr_t start, end;
} dispatchers[TRIGGER_KINDS] = {
    [TRIGGER_TIMER] = {.symbol = "_ZN4node11Environment9RunTimersEP10uv_timer_s", .text = "timer"},
    [TRIGGER_IMMEDIATE] = {.symbol = "_ZN4node11Environment14CheckImmediateEP10uv_check_s",
                           .text = "immediate"},
    [TRIGGER_MESSAGE] = {.symbol =
                             "_ZN4node6worker11MessagePort9OnMessageENS1_21MessageProcessingModeE",
                         .text = "message"},
    [TRIGGER_DATA] = {.symbol = "_ZN4node15LibuvStreamWrap8OnUvReadElPK8uv_buf_t", .text = ""},
};

// By descriptor. An entry is written before any data can come, and stays until another replaces it.
static struct connection {
  _Atomic int fd_plus_one;
  uint16_t family, port;
  uint8_t address[16];
} connections[CONNECTIONS];

void trigger_load(void) {
  for (size_t i = 0; i < TRIGGER_KINDS; i++)
    dispatchers[i].start = (uintptr_t)dlsym(RTLD_DEFAULT, dispatchers[i].symbol);
  dlerror(); // the host must not find a failure of ours there
}

void trigger_note_connection(int fd, const struct sockaddr *address, socklen_t size) {
  union {
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } peer = {0};
  if (fd < 0 || !dispatchers[TRIGGER_DATA].start)
    return;
  memcpy(&peer, address, size < sizeof peer ? size : sizeof peer);
  struct connection *connection = &connections[fd % CONNECTIONS];
  connection->fd_plus_one = 0;
  connection->family = peer.v4.sin_family;
  connection->port = ntohs(peer.v4.sin_port);
  if (connection->family == AF_INET6)
    memcpy(connection->address, &peer.v6.sin6_addr, sizeof peer.v6.sin6_addr);
  else
    memcpy(connection->address, &peer.v4.sin_addr, sizeof peer.v4.sin_addr);
  connection->fd_plus_one = fd + 1;
}

static bool is_in(struct dispatcher *dispatcher, struct memory *memory, uintptr_t address) {
  if (!dispatcher->start || address - dispatcher->start >= MAX_FUNCTION_SIZE)
    return false;
  if (!dispatcher->end)
    dispatcher->end = native_unwind_function_end(memory, dispatcher->start);
  return address < dispatcher->end;
}

// libuv needs its stream again after the callback, so it has it in a register that calls preserve.
static void add_candidates(struct trigger *trigger, const struct registers *registers) {
  for (int number = 0; number < CPU_REGISTER_COUNT; number++)
    if (trigger->candidate_count < TRIGGER_CANDIDATES && registers_have(registers, number) &&
        number != CPU_PC && number != CPU_SP)
      trigger->candidates[trigger->candidate_count++] = registers->value[number];
}

void trigger_note_frame(struct trigger *trigger, struct memory *memory,
                        const struct registers *registers, uintptr_t address) {
  if (trigger->is_known && trigger->kind == TRIGGER_DATA)
    add_candidates(trigger, registers);
  for (enum trigger_kind kind = 0; kind < TRIGGER_KINDS; kind++)
    if (is_in(&dispatchers[kind], memory, address))
      *trigger = (struct trigger){.is_known = true, .kind = kind};
}

static void describe_connection(int fd, char out[TRIGGER_SIZE]) {
  const struct connection *known = &connections[fd % CONNECTIONS];
  char address[INET6_ADDRSTRLEN];
  bool is_v6 = known->family == AF_INET6;
  if (known->fd_plus_one == fd + 1 && (is_v6 || known->family == AF_INET) &&
      inet_ntop(known->family, known->address, address, sizeof address))
    snprintf(out, TRIGGER_SIZE, is_v6 ? "data from [%s]:%u" : "data from %s:%u", address,
             known->port);
  else
    snprintf(out, TRIGGER_SIZE, "data from an outgoing connection");
}

// libuv marks every socket that it accepts as bound, and an outgoing one only if the program asks.
static bool describe_stream(struct memory *memory, uintptr_t address, char out[TRIGGER_SIZE]) {
  uv_pipe_t stream; // which starts as a uv_tcp_t does
  if (!memory_read(memory, address, &stream, sizeof stream) ||
      (stream.type != UV_TCP && stream.type != UV_NAMED_PIPE) || stream.io_watcher.fd < 0 ||
      memory_word(memory, (uintptr_t)((void **)&stream.handle_queue)[1]) !=
          address + offsetof(uv_handle_t, handle_queue))
    return false;
  if (stream.type == UV_NAMED_PIPE)
    snprintf(out, TRIGGER_SIZE, "%s", stream.ipc ? "message" : "data from a pipe");
  else if (!(stream.flags & BOUND_FLAG))
    describe_connection(stream.io_watcher.fd, out);
  return true;
}

void trigger_describe(const struct trigger *trigger, struct memory *memory, const char *pool_job,
                      char out[TRIGGER_SIZE]) {
  snprintf(out, TRIGGER_SIZE, "%s", trigger->is_known ? dispatchers[trigger->kind].text : "");
  if (!trigger->is_known && pool_job)
    snprintf(out, TRIGGER_SIZE, "pool job%s%s", pool_job[0] ? " " : "", pool_job);
  for (size_t i = 0; i < trigger->candidate_count; i++)
    if (describe_stream(memory, trigger->candidates[i], out))
      return;
}
