#pragma once

#define LISTEN_DEFAULT "127.0.0.1:9464"

// A socket that listens on "HOST:PORT", "[IPV6]:PORT", or on loopback for "PORT" and ":PORT".
// -1 after a message.
int listen_on(const char *address);

// Where a socket listens, as "HOST:PORT", to be freed.
char *listen_address(int listener);
