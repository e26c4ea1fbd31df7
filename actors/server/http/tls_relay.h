/* Carries an upgraded TLS connection to and from a plain socket. The HTTP library has a relay of
 * its own, but in version 0.9.75 that is left with a buffer of 4 bytes, and sends a record for
 * each. */
#pragma once
#include <microhttpd.h>

/* Returns NULL if the connection has no TLS or no descriptors are left. Otherwise it replaces
 * *socket, the library's, with one that the relay owns. */
struct tls_relay *tls_relay_new(struct MHD_Connection *connection, int *socket);
/* Call this before the library closes the connection. `relay` may be NULL. */
void tls_relay_free(struct tls_relay *relay);
