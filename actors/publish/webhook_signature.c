#include "actors/publish/webhook_signature.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "base/hash.h"

char *signature_make(const char *secret, const char *body, size_t size)
{
    struct hash mac;
    if (!HMAC(EVP_sha256(), secret, (int)strlen(secret), (const uint8_t *)body, size, mac.bytes,
              NULL))
        abort();
    return xformat("sha256=%s", hash_hex(&mac).text);
}

bool signature_holds(const char *given, const char *secret, const char *body, size_t size)
{
    char *right = signature_make(secret, body, size);
    bool holds =
        given && strlen(given) == strlen(right) && !CRYPTO_memcmp(given, right, strlen(right));
    free(right);
    return holds;
}
