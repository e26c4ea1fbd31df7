/* Signatures of webhooks as GitHub makes them: "sha256=" and the body's HMAC in hex. */
#pragma once
#include "base/buf.h"

char *signature_make(const char *secret, const char *body, size_t size);
/* Takes the same time wherever they differ. `given` may be NULL. */
bool signature_holds(const char *given, const char *secret, const char *body, size_t size);
