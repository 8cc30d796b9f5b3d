// The HTTP server of `metrics`. It is a library of its own, loaded on request, because
// libmicrohttpd brings GnuTLS, which every other verb would then wait for as it starts.
#pragma once

#include <stddef.h>

#define HTTP_LIBRARY "libuvscope-http.so"
#define HTTP_SYMBOL "uvscope_http"

// A GET and its answer.
struct http_exchange {
  const char *path;
  const char *seconds; // that parameter of the query, or NULL
  unsigned status;     // 0 until there is an answer
  const char *content_type;
  char *body; // to be freed with free()
  size_t size;
  struct MHD_Connection *connection;
};

struct http_handler {
  // An exchange that this leaves unanswered lasts until it is given to `release`.
  void (*answer)(struct http_exchange *exchange, void *context);
  void *context;
};

struct MHD_Daemon;

struct http {
  // Takes over a listening socket. NULL on failure.
  struct MHD_Daemon *(*start)(int listener, struct http_handler *handler);
  // Answers what comes, and returns after some of it, a signal, or this long.
  void (*serve)(struct MHD_Daemon *server, int timeout_ms);
  void (*release)(struct http_exchange *answered);
  // Every exchange must have been released.
  void (*stop)(struct MHD_Daemon *server);
};
