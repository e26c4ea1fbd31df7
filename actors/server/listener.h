/* The socket on which a server listens. */
#pragma once
#include <netdb.h>

#include "base/error.h"

#define DEFAULT_LISTEN "127.0.0.1:7347"

/* Resolves HOST:PORT, and blocks. Without `allows_remote`, it refuses any address but loopback.
 * The caller passes the result to freeaddrinfo. */
struct addrinfo *listener_resolve(const char *given, bool allows_remote, struct error *err);
/* Returns a listening socket, or -1. */
int listener_open(const struct addrinfo *address, struct error *err);
/* Both return a numeric HOST:PORT, which the caller frees. */
char *listener_name_of(const struct sockaddr *address, socklen_t size);
char *listener_name(int listener);
