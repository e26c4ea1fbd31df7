/* Converts CA certificates for Java, which reads them only from a key store. */
#pragma once
#include "base/buf.h"

/* Appends a JKS key store without a password that contains every certificate in `pem`. */
void java_trust_store(const char *pem, struct buf *out);
