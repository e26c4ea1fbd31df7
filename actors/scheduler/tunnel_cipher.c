#include "actors/scheduler/tunnel_cipher.h"

#include <openssl/evp.h>

#define KEY_BYTES 32
#define NONCE_BYTES 12
#define TAG_BYTES 16

static char *encode(const unsigned char *bytes, size_t size)
{
    char *text = xcalloc(1, (size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
    return text;
}

/* Returns the bytes, with *size set to 0 if the text is malformed. */
static unsigned char *decode(const char *text, size_t *size)
{
    size_t length = strlen(text);
    unsigned char *bytes = xcalloc(1, length + 1);
    int decoded = EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)length);
    /* OpenSSL counts the padding as bytes. */
    int padding = ends_with(text, "=") + ends_with(text, "==");
    *size = (size_t)MAX(decoded - padding, 0);
    return bytes;
}

char *tunnel_cipher_init(struct tunnel_cipher *cipher, bool is_opener)
{
    unsigned char public_key[KEY_BYTES];
    size_t size = sizeof public_key;
    cipher->is_opener = is_opener;
    cipher->own_key = EVP_PKEY_Q_keygen(NULL, NULL, "X25519");
    if (!cipher->own_key || !EVP_PKEY_get_raw_public_key(cipher->own_key, public_key, &size))
        return NULL;
    return encode(public_key, size);
}

bool tunnel_cipher_agree(struct tunnel_cipher *cipher, const char *other_public_key)
{
    unsigned char secret[KEY_BYTES];
    size_t size, secret_size = sizeof secret;
    unsigned char *bytes = decode(other_public_key, &size);
    EVP_PKEY *other = EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, bytes, size);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(cipher->own_key, NULL);
    bool agreed = other && context && EVP_PKEY_derive_init(context) > 0 &&
                  EVP_PKEY_derive_set_peer(context, other) > 0 &&
                  EVP_PKEY_derive(context, secret, &secret_size) > 0 &&
                  EVP_Digest(secret, secret_size, cipher->key, NULL, EVP_sha256(), NULL);
    OPENSSL_cleanse(secret, sizeof secret);
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(other);
    free(bytes);
    return agreed;
}

/* The nonce is the frame's direction and number, so a lost or repeated frame does not open. */
static EVP_CIPHER_CTX *begin_frame(const struct tunnel_cipher *cipher, bool seals, uint64_t number)
{
    unsigned char nonce[NONCE_BYTES] = {cipher->is_opener == seals};
    for (size_t i = 0; i < sizeof number; i++)
        nonce[NONCE_BYTES - 1 - i] = (unsigned char)(number >> (8 * i));
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    if (context && EVP_CipherInit_ex(context, EVP_aes_256_gcm(), NULL, cipher->key, nonce, seals))
        return context;
    EVP_CIPHER_CTX_free(context);
    return NULL;
}

char *tunnel_cipher_seal(struct tunnel_cipher *cipher, const char *bytes, size_t size)
{
    unsigned char *sealed = xcalloc(1, size + TAG_BYTES);
    int count = 0;
    EVP_CIPHER_CTX *context = begin_frame(cipher, true, cipher->sent++);
    bool is_sealed =
        context &&
        EVP_CipherUpdate(context, sealed, &count, (const unsigned char *)bytes, (int)size) &&
        EVP_CipherFinal_ex(context, sealed + size, &count) &&
        EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, sealed + size);
    char *frame = is_sealed ? encode(sealed, size + TAG_BYTES) : NULL;
    EVP_CIPHER_CTX_free(context);
    free(sealed);
    return frame;
}

bool tunnel_cipher_open(struct tunnel_cipher *cipher, const char *frame, struct buf *out)
{
    size_t total;
    unsigned char *bytes = decode(frame, &total);
    size_t size = total - MIN(total, TAG_BYTES);
    int count = 0;
    EVP_CIPHER_CTX *context = begin_frame(cipher, false, cipher->received++);
    bool is_valid = context && total >= TAG_BYTES &&
                    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, bytes + size) &&
                    EVP_CipherUpdate(context, bytes, &count, bytes, (int)size) &&
                    EVP_CipherFinal_ex(context, bytes + size, &count);
    if (is_valid)
        buf_add(out, bytes, size);
    EVP_CIPHER_CTX_free(context);
    free(bytes);
    return is_valid;
}

void tunnel_cipher_release(struct tunnel_cipher *cipher)
{
    EVP_PKEY_free(cipher->own_key);
    OPENSSL_cleanse(cipher->key, sizeof cipher->key);
}
