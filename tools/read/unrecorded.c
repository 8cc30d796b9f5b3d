#include "read/unrecorded.h"

#include <fcntl.h>
#include <unistd.h>

#include "ctf_layout.h"

static bool pass_on(struct record_cursor records, const struct event_sink *sink) {
  unsigned origin = trace_new_origin();
  uint64_t identity = 0;
  for (struct event event; record_next(&records);) {
    enum event_id id = records.header.id;
    if ((id != EVENT_process && id != EVENT_gap && id != EVENT_heartbeat) ||
        !record_decode(&records, &event))
      return false;
    identity = id == EVENT_process ? event.as.process.identity : identity;
    if (sink->wanted >> id & 1)
      sink->on_event(sink->context, origin, identity, &event);
  }
  return records.left == 0;
}

void unrecorded_read(const char *path, const struct event_sink *sink) {
  enum { CAPACITY = 2 * PACKET_MAX }; // processes that write at once can overrun their limit
  g_autofree uint8_t *data = g_malloc(CAPACITY);
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
  ssize_t size = fd < 0 ? -1 : pread(fd, data, CAPACITY, 0);
  if (fd >= 0)
    close(fd);
  if ((size < 0 || !pass_on((struct record_cursor){.next = data, .left = size}, sink)) &&
      sink->on_damage) {
    g_autofree char *description =
        g_strdup_printf("%s: %s", path, size < 0 ? "unreadable" : "corrupted");
    sink->on_damage(sink->context, description);
  }
}
