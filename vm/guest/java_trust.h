/* Java reads its authorities only from a key store. */
#pragma once
#include "base/buf.h"

/* Adds a store in the JKS format with every certificate in `pem`. It has no password. */
void java_trust_store(const char *pem, struct buf *out);
