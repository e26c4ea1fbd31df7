/* Reads TLS certificates and keys in PEM format. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

/* In seconds since 1970. */
struct validity {
    double from, until;
};

/* Reads that of the first certificate. Returns false if the text has none. */
bool certificate_validity(const struct buf *pem, struct validity *validity);
/* Whether the first certificate is for this host name or IP address. */
bool certificate_has_host(const struct buf *pem, const char *host);
/* Fails unless `key` is the private key of the first certificate, and has no passphrase. */
int certificate_check_key(const struct buf *pem, const struct buf *key, struct error *err);
