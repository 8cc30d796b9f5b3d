#include "views/live/listen.h"

#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cli.h"

static struct addrinfo *resolve(const char *address) {
  g_auto(GStrv) parts =
      g_regex_split_simple("^(?:(?|\\[(.+)\\]|([^:]*)):)?([0-9]+)$", address, 0, 0);
  if (g_strv_length(parts) != 4 ||
      !g_ascii_string_to_unsigned(parts[2], 10, 0, 65535, NULL, NULL)) {
    fail("--listen needs a port or HOST:PORT, such as " LISTEN_DEFAULT ", not \"%s\".", address);
    return NULL;
  }
  struct addrinfo *found = NULL;
  int error = getaddrinfo(
      *parts[1] ? parts[1] : "127.0.0.1", parts[2],
      &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);
  if (error)
    fail("cannot listen on %s: %s. Give an address of this machine.", address, gai_strerror(error));
  return found;
}

int listen_on(const char *address) {
  struct addrinfo *found = resolve(address);
  if (!found)
    return -1;
  int listener = socket(found->ai_family, SOCK_STREAM, 0);
  if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
      bind(listener, found->ai_addr, found->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0) {
    fail("cannot listen on %s: %s. Choose another with --listen; port 0 takes any that is free.",
         address, g_strerror(errno));
    if (listener >= 0)
      close(listener);
    listener = -1;
  }
  freeaddrinfo(found);
  return listener;
}

char *listen_address(int listener) {
  struct sockaddr_storage address = {0};
  socklen_t size = sizeof address;
  char host[NI_MAXHOST] = "";
  char port[NI_MAXSERV] = "";
  getsockname(listener, (struct sockaddr *)&address, &size);
  getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
              NI_NUMERICHOST | NI_NUMERICSERV);
  return g_strdup_printf(address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
