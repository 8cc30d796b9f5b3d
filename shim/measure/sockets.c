#include "measure/sockets.h"

#include "measure/uv_layout.h"

enum { MANY = 16 };

static bool is_listening(const uv_handle_t *handle) {
  return handle->type == UV_UDP ? ((const uv_udp_t *)handle)->recv_cb != NULL
                                : (handle->type == UV_TCP || handle->type == UV_NAMED_PIPE) &&
                                      ((const uv_stream_t *)handle)->connection_cb;
}

enum sockets sockets_of(const uv_loop_t *uv) {
  unsigned count = 0;
  UV_FOR_EACH_HANDLE (handle, uv) {
    if (handle->flags & UV_FLAG_CLOSING)
      continue;
    if (is_listening(handle))
      return SOCKETS_LISTENING;
    count += handle->type == UV_TCP && handle->flags & UV_FLAG_REFERENCED;
  }
  return count >= MANY ? SOCKETS_MANY : count ? SOCKETS_SOME : SOCKETS_NONE;
}
