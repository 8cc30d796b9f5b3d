// Where `uvscope attach` comes in. The helper waits here between recordings, and during one it
// sends the trace out and watches for the command to go away.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "attach/install_late.h"
#include "attach/live_patch.h"
#include "attach/other_threads.h"
#include "attach/proxy_watch.h"
#include "attach_protocol.h"
#include "core/options.h"
#include "helper/helper.h"
#include "helper/session.h"
#include "helper/trace.h"

// Each pipe's other end follows it, and is held only until the command has opened its own.
enum { SPARE_CONTROL_FD = ATTACH_CONTROL_FD + 1, SPARE_RECORDS_FD = ATTACH_RECORDS_FD + 1 };
enum { READER_PATIENCE_MS = 5000, LAST_THREAD_CHECK_MS = 5000 };

static struct {
  bool is_open;
  bool is_broken;
  bool wants_stacks_again;
  size_t used;
  uint8_t buffer[2 * RECORD_MAX];
} channel;

static bool make_pipe(int read_end, int write_end) {
  int ends[2];
  if (pipe2(ends, O_NONBLOCK) != 0)
    return false;
  bool moved = dup2(ends[0], read_end) >= 0 && dup2(ends[1], write_end) >= 0;
  close(ends[0]);
  close(ends[1]);
  return moved;
}

static int await(int fd, short events, int timeout_ms) {
  struct pollfd wanted = {fd, events, 0};
  int count;
  while ((count = poll(&wanted, 1, timeout_ms)) < 0 && errno == EINTR &&
         (channel.is_open || !session_has_ended())) {
  }
  return count;
}

// SIGPIPE is blocked on this thread. A command that stops reading loses its recording.
static void send_bytes(const void *bytes, size_t size) {
  for (size_t done = 0; done < size && !channel.is_broken;) {
    ssize_t count = write(ATTACH_RECORDS_FD, (const char *)bytes + done, size - done);
    if (count > 0)
      done += count;
    else
      channel.is_broken =
          errno != EAGAIN || await(ATTACH_RECORDS_FD, POLLOUT, READER_PATIENCE_MS) < 1;
  }
}

static void send_buffer(void) {
  send_bytes(channel.buffer, channel.used);
  channel.used = 0;
}

static void relay_append(const uint8_t *record, enum ctf_series series) {
  struct record_header header;
  memcpy(&header, record, sizeof header);
  if (channel.used + 1 + header.size > sizeof channel.buffer)
    send_buffer();
  channel.buffer[channel.used++] = series;
  memcpy(channel.buffer + channel.used, record, header.size);
  channel.used += header.size;
  if (series == CTF_TAIL && header.id == EVENT_heartbeat)
    send_buffer();
}

static bool relay_flush(void) {
  send_buffer();
  bool again = channel.wants_stacks_again;
  channel.wants_stacks_again = false;
  return again;
}

static bool has_closed(void) {
  char order = 0;
  ssize_t count = read(ATTACH_CONTROL_FD, &order, 1);
  channel.wants_stacks_again |= order == ATTACH_WRITE_STACKS_AGAIN;
  return channel.is_broken || (count >= 0 && order != ATTACH_WRITE_STACKS_AGAIN);
}

// This thread must not keep alive a process whose own threads have all called pthread_exit.
static bool await_request(struct attach_request *request) {
  if (!make_pipe(ATTACH_CONTROL_FD, SPARE_CONTROL_FD) ||
      !make_pipe(SPARE_RECORDS_FD, ATTACH_RECORDS_FD))
    return false;
  pthread_setname_np(pthread_self(), ATTACH_THREAD_IDLE);
  while (await(ATTACH_CONTROL_FD, POLLIN, LAST_THREAD_CHECK_MS) < 1)
    if (session_has_ended() || !other_threads_exist())
      return false;
  pthread_setname_np(pthread_self(), ATTACH_THREAD_RECORDING);
  if (read(ATTACH_CONTROL_FD, request, sizeof *request) != sizeof *request)
    request->version = 0;
  close(SPARE_CONTROL_FD);
  close(SPARE_RECORDS_FD);
  return true;
}

static void answer(const struct attach_request *request) {
  const char *refusal = request->version == ATTACH_VERSION
                            ? install_late()
                            : "it holds the shim of another version of uvscope; use that version";
  struct attach_reply reply = {.nonce = request->nonce, .pause = live_patch_take_pause()};
  snprintf(reply.refusal, sizeof reply.refusal, "%s", refusal ? refusal : "");
  channel.is_broken = false;
  channel.used = 0;
  send_bytes(&reply, sizeof reply);
  if (refusal)
    return;
  options_choose(request->stall, request->full_detail);
  channel.is_open = true;
  helper_record();
  channel.is_open = false;
}

static void serve(void) {
  if (!os_detach_descriptors()) {
    warn("UVSCOPE_START=off needs close_range, which Linux has from 5.9. Record from the start.");
    return;
  }
  os_drop_stderr();
  helper_settle();
  static const struct trace_relay relay = {relay_append, relay_flush};
  trace_use_relay(&relay);
  for (struct attach_request request = {0}; !session_has_ended() && await_request(&request);)
    answer(&request);
}

// Before the constructor that starts the helper.
__attribute__((constructor(102))) static void offer(void) {
  static const struct on_demand calls = {serve, proxy_watch_open, proxy_watch_look, has_closed};
  helper_on_demand = &calls;
}
