/* The broker's certificate authority, and its TLS settings. The authority is made when it is first
 * needed and kept in the state folder, so that a VM still trusts it after a restart. Its key goes
 * nowhere else. All of this blocks, and any thread may call it. */
#pragma once
#include <openssl/ssl.h>

#include "base/buf.h"
#include "base/error.h"

/* Both add certificates as PEM, and never a key. */
int ca_add_own(const char *state, struct buf *pem, struct error *err);
int ca_add_file(const char *path, struct buf *pem, struct error *err);
/* For answering a VM in the name of `host`. */
SSL *ca_server_context(const char *state, const char *host, struct error *err);
/* For reaching `host`, which must prove itself to the system's authorities or those in the file
 * `ca`, which may be NULL. */
SSL *ca_client_context(const char *ca, const char *host, struct error *err);
