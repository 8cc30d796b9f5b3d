#include "views/live/http.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

enum { CONNECTIONS_MAX = 256, IDLE_TIMEOUT_S = 10 };

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                             const char *body, size_t size) {
  struct MHD_Response *response =
      MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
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
  (void)version, (void)upload, (void)upload_size;
  static const char refusal[] = "Use GET.\n";
  const struct http_handler *handler = context;
  struct http_exchange *exchange = *request;
  if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
    return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain", refusal, strlen(refusal));
  if (!exchange) {
    if (!(exchange = *request = malloc(sizeof *exchange)))
      return MHD_NO;
    *exchange = (struct http_exchange){
        path, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds"),
        .connection = connection};
    handler->answer(exchange, handler->context);
  }
  if (exchange->status)
    return reply(connection, exchange->status, exchange->content_type, exchange->body,
                 exchange->size);
  MHD_suspend_connection(connection);
  return MHD_YES;
}

static void forget(void *context, struct MHD_Connection *connection, void **request,
                   enum MHD_RequestTerminationCode reason) {
  (void)context, (void)connection, (void)reason;
  struct http_exchange *exchange = *request;
  free(exchange ? exchange->body : NULL);
  free(exchange);
  *request = NULL;
}

static struct MHD_Daemon *start(int listener, struct http_handler *handler) {
  return MHD_start_daemon(MHD_USE_AUTO | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, answer, handler,
                          MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
                          (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT,
                          (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_NOTIFY_COMPLETED, forget, NULL,
                          MHD_OPTION_END);
}

static void serve(struct MHD_Daemon *server, int timeout_ms) {
  MHD_run_wait(server, timeout_ms);
}

static void release(struct http_exchange *answered) {
  MHD_resume_connection(answered->connection);
}

__attribute__((visibility("default")))
const struct http uvscope_http = {start, serve, release, MHD_stop_daemon};
