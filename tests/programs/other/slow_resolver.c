// Preloaded beside the shim: each look-up takes 150 ms and asks no name server.
#include <netdb.h>
#include <time.h>

__attribute__((visibility("default"))) int getaddrinfo(const char *host, const char *service,
                                                       const struct addrinfo *hints,
                                                       struct addrinfo **result) {
  (void)host;
  (void)service;
  (void)hints;
  (void)result;
  nanosleep(&(struct timespec){.tv_nsec = 150000000}, NULL);
  return EAI_NONAME;
}
