/* SHA-256, which names every blob, and base64. Both are OpenSSL's. */
#pragma once
#include "base/buf.h"

struct hash {
    uint8_t bytes[32];
};

struct hash_text {
    char text[65];
};

/* Hashes bytes that arrive in pieces. A zeroed struct is ready for use. */
struct hasher {
    uint64_t context[16];
    bool has_started;
};

void hasher_add(struct hasher *hasher, const void *bytes, size_t size);
/* Returns the hash, and resets the hasher. */
struct hash hasher_finish(struct hasher *hasher);

struct hash hash_of(const void *bytes, size_t size);
/* Hashes a whole file. A read error counts as the end of the file. */
struct hash hash_of_file(int fd);
struct hash_text hash_hex(const struct hash *hash);
bool hash_parse(const char *hex, struct hash *hash);
bool hash_equal(const struct hash *a, const struct hash *b);
void base64_encode(struct buf *out, const void *bytes, size_t size);
/* The form for URLs, with no padding. */
void base64url_encode(struct buf *out, const void *bytes, size_t size);
/* Accepts only padded base64 with no line breaks. Otherwise adds nothing and returns false. */
bool base64_decode(struct buf *out, const char *digits, size_t size);
