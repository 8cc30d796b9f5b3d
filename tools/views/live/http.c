#include "views/live/http.h"

#include <microhttpd.h>
#include <string.h>

enum { CONNECTIONS_MAX = 256, IDLE_TIMEOUT_S = 10 };

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                             char *body) {
  struct MHD_Response *response =
      body ? MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE) : NULL;
  if (!response)
    return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
  MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
  enum MHD_Result result = MHD_queue_response(connection, status, response);
  MHD_destroy_response(response);
  return result;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request) {
  (void)version, (void)upload, (void)upload_size, (void)request;
  const struct http_page *page = context;
  if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
    return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain", strdup("Use GET.\n"));
  if (strcmp(path, page->path) != 0)
    return reply(connection, MHD_HTTP_NOT_FOUND, "text/plain", strdup("See /metrics.\n"));
  return reply(connection, MHD_HTTP_OK, page->content_type, page->render(page->context));
}

static struct MHD_Daemon *start(int listener, struct http_page *page) {
  return MHD_start_daemon(MHD_USE_AUTO, 0, NULL, NULL, answer, page, MHD_OPTION_LISTEN_SOCKET,
                          listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
                          MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);
}

static void serve(struct MHD_Daemon *server, int timeout_ms) {
  MHD_run_wait(server, timeout_ms);
}

__attribute__((visibility("default")))
const struct http uvscope_http = {start, serve, MHD_stop_daemon};
