/* Signs and verifies webhook bodies in GitHub's format: "sha256=" and the body's HMAC in hex. */
#pragma once
#include "base/buf.h"

char *webhook_signature_make(const char *secret, const char *body, size_t size);
/* Compares in constant time. `given` may be NULL. */
bool webhook_signature_is_valid(const char *given, const char *secret, const char *body,
                                size_t size);
