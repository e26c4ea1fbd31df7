/* The broker's certificate authority (CA), and its TLS settings. The CA is created when it is first
 * needed and kept in the state folder, so that a VM still trusts it after a restart. Its key never
 * leaves that folder. Every function blocks, and may be called from any thread. */
#pragma once
#include <openssl/ssl.h>

#include "base/buf.h"
#include "base/error.h"

/* These add certificates to `pem`, and never a key: the broker's own CA, or those in a file. */
int ca_add_own(const char *state, struct buf *pem, struct error *err);
int ca_add_file(const char *path, struct buf *pem, struct error *err);
/* Returns a TLS session for accepting a VM's connection, with a certificate for `host`. */
SSL *ca_server_session(const char *state, const char *host, struct error *err);
/* Returns a TLS session for connecting to `host`. It trusts the system's CAs and those in the file
 * `ca`, which may be NULL. */
SSL *ca_client_session(const char *ca, const char *host, struct error *err);
