/* Encrypts a tunnel's frames with a key that its two servers agree on by X25519, so that what a
 * person types cannot be read in the database's statement log. Whoever can write to the database is
 * trusted anyway, so the public keys are not signed. */
#pragma once
#include <openssl/types.h>

#include "base/buf.h"

struct tunnel_cipher {
    EVP_PKEY *own_key;
    unsigned char key[32];
    bool is_opener; /* the two directions use different nonces */
    uint64_t sent, received;
};

/* Makes a key pair. Returns the public key as base64, or NULL. */
char *tunnel_cipher_init(struct tunnel_cipher *cipher, bool is_opener);
bool tunnel_cipher_agree(struct tunnel_cipher *cipher, const char *other_public_key);
/* Returns the next frame as base64, or NULL. */
char *tunnel_cipher_seal(struct tunnel_cipher *cipher, const char *bytes, size_t size);
/* Adds a frame's content to `out`. Returns false unless it is the next one that was sealed. */
bool tunnel_cipher_open(struct tunnel_cipher *cipher, const char *frame, struct buf *out);
void tunnel_cipher_release(struct tunnel_cipher *cipher);
