// The HTTP server of `metrics`. It is a library of its own, loaded on request, because
// libmicrohttpd brings GnuTLS, which every other verb would then wait for as it starts.
#pragma once

#define HTTP_LIBRARY "libuvscope-http.so"
#define HTTP_SYMBOL "uvscope_http"

struct http_page {
  const char *path;
  const char *content_type;
  char *(*render)(void *context); // to be freed with free()
  void *context;
};

struct MHD_Daemon;

struct http {
  // Takes over a listening socket. NULL on failure.
  struct MHD_Daemon *(*start)(int listener, struct http_page *page);
  // Answers what comes, and returns after some of it, a signal, or this long.
  void (*serve)(struct MHD_Daemon *server, int timeout_ms);
  void (*stop)(struct MHD_Daemon *server);
};
