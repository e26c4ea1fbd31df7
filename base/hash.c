#include "base/hash.h"

/* The low-level calls skip OpenSSL 3's provider set-up, which costs milliseconds at start. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <limits.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <unistd.h>

_Static_assert(sizeof(SHA256_CTX) <= sizeof(((struct hasher *)0)->context), "the context must fit");

void hasher_add(struct hasher *hasher, const void *bytes, size_t size)
{
    if (!hasher->has_started)
        SHA256_Init((SHA256_CTX *)hasher->context);
    hasher->has_started = true;
    SHA256_Update((SHA256_CTX *)hasher->context, bytes, size);
}

struct hash hasher_finish(struct hasher *hasher)
{
    struct hash hash;
    hasher_add(hasher, "", 0);
    SHA256_Final(hash.bytes, (SHA256_CTX *)hasher->context);
    hasher->has_started = false;
    return hash;
}

struct hash hash_of(const void *bytes, size_t size)
{
    struct hash hash;
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, bytes, size);
    SHA256_Final(hash.bytes, &context);
    return hash;
}

struct hash hash_of_file(int fd)
{
    char bytes[64 * KIB];
    struct hash hash;
    SHA256_CTX context;
    SHA256_Init(&context);
    for (ssize_t at = 0, got; (got = pread(fd, bytes, sizeof bytes, at)) > 0; at += got)
        SHA256_Update(&context, bytes, (size_t)got);
    SHA256_Final(hash.bytes, &context);
    return hash;
}

struct hash_text hash_hex(const struct hash *hash)
{
    struct hash_text hex;
    struct buf in_place = {.data = hex.text, .capacity = sizeof hex.text};
    buf_hex(&in_place, hash->bytes, sizeof hash->bytes);
    return hex;
}

bool hash_parse(const char *hex, struct hash *hash)
{
    char bytes[sizeof hash->bytes + 1];
    struct buf in_place = {.data = bytes, .capacity = sizeof bytes};
    if (!hex || strlen(hex) != 2 * sizeof hash->bytes || !buf_unhex(&in_place, hex))
        return false;
    memcpy(hash->bytes, bytes, sizeof hash->bytes);
    return true;
}

bool hash_equal(const struct hash *a, const struct hash *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

void base64_encode(struct buf *out, const void *bytes, size_t size)
{
    int wrote = EVP_EncodeBlock((uint8_t *)buf_reserve(out, size / 3 * 4 + 4), bytes, (int)size);
    buf_resize(out, out->size + (size_t)wrote);
}

void base64url_encode(struct buf *out, const void *bytes, size_t size)
{
    size_t start = out->size;
    base64_encode(out, bytes, size);
    buf_resize(out, start + strcspn(out->data + start, "="));
    for (char *at = out->data + start; (at = strpbrk(at, "+/")); at++)
        *at = *at == '+' ? '-' : '_';
}

bool base64_decode(struct buf *out, const char *digits, size_t size)
{
    if (size % 4 || size > INT_MAX)
        return false;
    size_t full = size / 4 * 3;
    int wrote =
        EVP_DecodeBlock((uint8_t *)buf_reserve(out, full), (const uint8_t *)digits, (int)size);
    bool is_valid = wrote == (int)full;
    /* OpenSSL outputs a zero byte for each "=". */
    size_t padding = size ? (digits[size - 1] == '=') + (digits[size - 2] == '=') : 0;
    buf_resize(out, out->size + (is_valid ? full - padding : 0));
    return is_valid;
}
