#include "vm/ssh/key.h"

#include <endian.h>
#include <openssl/evp.h>

#include "base/file.h"
#include "base/hash.h"

#define BEGIN "-----BEGIN OPENSSH PRIVATE KEY-----"
#define MAGIC "openssh-key-v1"
#define ED25519 "ssh-ed25519"

static void add_number(struct buf *out, uint32_t number)
{
    number = htobe32(number);
    buf_add(out, &number, sizeof number);
}

static void add_field(struct buf *out, const void *bytes, size_t size)
{
    add_number(out, (uint32_t)size);
    buf_add(out, bytes, size);
}

/* `pair` is the seed followed by the public key. OpenSSH's PROTOCOL.key describes the format. */
static void encode_private(struct buf *text, const uint8_t pair[64], const struct buf *public)
{
    struct buf secret = {0}, file = {0};
    add_number(&secret, 1);
    add_number(&secret, 1);
    buf_add(&secret, public->data, public->size);
    add_field(&secret, pair, 64);
    add_field(&secret, "reins", 5);
    for (int padding = 1; secret.size % 8; padding++)
        buf_putc(&secret, padding);
    buf_add(&file, MAGIC, sizeof MAGIC);
    add_field(&file, "none", 4);
    add_field(&file, "none", 4);
    add_field(&file, "", 0);
    add_number(&file, 1);
    add_field(&file, public->data, public->size);
    add_field(&file, secret.data, secret.size);
    buf_puts(text, BEGIN "\n");
    for (size_t at = 0; at < file.size; at += 48) {
        base64_encode(text, file.data + at, MIN(48, file.size - at));
        buf_putc(text, '\n');
    }
    buf_puts(text, "-----END OPENSSH PRIVATE KEY-----\n");
    buf_release(&secret);
    buf_release(&file);
}

int ssh_key_generate(struct buf *private_file, struct buf *public_line, struct error *err)
{
    uint8_t pair[64];
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    bool made = key && EVP_PKEY_get_raw_private_key(key, pair, &(size_t){32}) &&
                EVP_PKEY_get_raw_public_key(key, pair + 32, &(size_t){32});
    EVP_PKEY_free(key);
    if (!made)
        return error_set(err, ERR_FAILED, "Check OpenSSL's configuration.",
                         "OpenSSL cannot make an Ed25519 key");
    struct buf public = {0};
    add_field(&public, ED25519, strlen(ED25519));
    add_field(&public, pair + 32, 32);
    encode_private(private_file, pair, &public);
    buf_puts(public_line, ED25519 " ");
    base64_encode(public_line, public.data, public.size);
    buf_putc(public_line, '\n');
    buf_release(&public);
    return 0;
}

/* Decodes the first bytes of an OpenSSH private key, which name the cipher and the key type. */
static void decode_start(const char *text, uint8_t start[96])
{
    uint8_t digits[128];
    size_t count = 0;
    const char *at = strstr(text, BEGIN);
    for (at = at ? at + strlen(BEGIN) : ""; *at && count < sizeof digits; at++)
        if (*at > ' ')
            digits[count++] = (uint8_t)*at;
    if (count == sizeof digits)
        EVP_DecodeBlock(start, digits, sizeof digits);
}

int ssh_key_explain(const char *path, const char *user, struct error *err)
{
    struct buf file = {0};
    uint8_t start[96] = {0};
    if (file_read(path, MIB, &file, err) < 0) {
        error_remedy(err, "Point the VM's \"key\" at a readable private key.");
        buf_release(&file);
        return -1;
    }
    const char *text = buf_text(&file);
    decode_start(text, start);
    if (!strstr(text, "PRIVATE KEY-----"))
        error_fill(err, ERR_FAILED, "Name the private key, not the .pub file.",
                   "%s is not a private key", path);
    else if (strstr(text, "ENCRYPTED") || memmem(start, sizeof start, "bcrypt", 6))
        error_fill(err, ERR_FAILED,
                   "Load it with ssh-add, and check that the user's authorized_keys has it.",
                   "the key %s has a passphrase", path);
    else
        error_fill(err, ERR_FAILED,
                   "Add its public key to that user's authorized_keys." SSH_OTHER_REFUSALS,
                   "the key %s is refused for the user %s", path, user);
    buf_release(&file);
    return -1;
}
