#include "actors/forge/webhook_signature.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "base/hash.h"

char *webhook_signature_make(const char *secret, const char *body, size_t size)
{
    struct hash mac;
    if (!HMAC(EVP_sha256(), secret, (int)strlen(secret), (const uint8_t *)body, size, mac.bytes,
              NULL))
        abort();
    return xformat("sha256=%s", hash_hex(&mac).text);
}

bool webhook_signature_is_valid(const char *given, const char *secret, const char *body,
                                size_t size)
{
    char *expected = webhook_signature_make(secret, body, size);
    bool is_valid = given && strlen(given) == strlen(expected) &&
                    !CRYPTO_memcmp(given, expected, strlen(expected));
    free(expected);
    return is_valid;
}
