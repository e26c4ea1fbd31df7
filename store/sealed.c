/* A sealed text is "aes1:", the key's id, ":", and the base64 of a nonce, the ciphertext and the
 * tag. */
#include "store/sealed.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "store/audit.h"

#define VERSION "aes1:"
#define NONCE_BYTES 12
#define TAG_BYTES 16
#define MIN_KEY_TEXT 32
#define KEY_REMEDY                                                                                 \
    "The operator can restore " SEALED_KEY_FILE " in the state folder, or give every server the "  \
    "same \"encryption_key\". If it is lost, see `reins store forget-key`."

/* The draft's lock makes processes that start together agree on one key. */
static int make_key_file(const char *path, struct error *err)
{
    struct draft draft;
    char text[65];
    if (draft_open(&draft, path, 0600, err) < 0)
        return -1;
    int result = 0;
    if (access(path, F_OK) < 0) {
        random_hex(text, sizeof text - 1);
        result = file_write_all(draft.fd, text, strlen(text)) < 0
                     ? error_errno(err, "cannot write %s", path)
                     : draft_commit(&draft, err);
    }
    draft_discard(&draft);
    return result;
}

static char *read_key_file(const char *folder, bool may_create, struct error *err)
{
    char *path = path_join(folder, SEALED_KEY_FILE), *text = NULL;
    cJSON *source = cJSON_CreateObject();
    json_set_string(source, "file", path);
    if (!may_create || access(path, F_OK) == 0 || make_key_file(path, err) == 0)
        text = secrets_read(source, NULL, err);
    cJSON_Delete(source);
    free(path);
    return text;
}

static void derive(const char *text, const char *purpose, struct hash *out)
{
    if (!HMAC(EVP_sha256(), text, (int)strlen(text), (const uint8_t *)purpose, strlen(purpose),
              out->bytes, NULL))
        abort();
}

static int read_key(struct store *store, bool may_create, struct error *err)
{
    struct encryption_key *key = &store->encryption;
    struct hash id;
    char *text = key->source ? secrets_read(key->source, NULL, err)
                             : read_key_file(store->folder, may_create, err);
    if (!text)
        return error_set(err, ERR_UNAVAILABLE, KEY_REMEDY, "there is no encryption key: %s",
                         err->cause);
    bool is_long = strlen(text) >= MIN_KEY_TEXT;
    derive(text, "reins sealing key", &key->bytes);
    derive(text, "reins key id", &id);
    free(text);
    if (!is_long)
        return error_set(err, ERR_UNAVAILABLE, "Make one with `openssl rand -hex 32`.",
                         "the encryption key has fewer than %d characters", MIN_KEY_TEXT);
    snprintf(key->id, sizeof key->id, "%.*s", (int)sizeof key->id - 1, hash_hex(&id).text);
    return 0;
}

/* Once the key has an id it never changes, so it is then read without the lock. */
static const struct encryption_key *load_key(struct store *store, bool may_create,
                                             struct error *err)
{
    struct encryption_key *key = &store->encryption;
    pthread_mutex_lock(&key->lock);
    int result = *key->id ? 0 : read_key(store, may_create, err);
    pthread_mutex_unlock(&key->lock);
    return result == 0 ? key : NULL;
}

/* `box` has a nonce, `size` bytes that are converted in place, and the tag. */
static bool run_cipher(const struct encryption_key *key, bool encrypts, const char *context,
                       uint8_t *box, size_t size)
{
    uint8_t *text = box + NONCE_BYTES, *tag = text + size;
    int written;
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    bool ok =
        cipher &&
        EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key->bytes.bytes, box, encrypts) &&
        EVP_CipherUpdate(cipher, NULL, &written, (const uint8_t *)context, (int)strlen(context)) &&
        EVP_CipherUpdate(cipher, text, &written, text, (int)size) &&
        (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag)) &&
        EVP_CipherFinal_ex(cipher, tag, &written) &&
        (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag));
    EVP_CIPHER_CTX_free(cipher);
    return ok;
}

static void read_id(void *id, const struct value *row)
{
    string_set(id, row[0].bytes);
}

/* Sets *id to that of the store's key. If it has none yet, `offered` becomes it unless NULL. */
static int find_key_id(struct store *store, const char *offered, char **id, struct error *err)
{
    struct connection *connection =
        database_begin(store->database, offered ? ACCESS_SYNCED : ACCESS_READ, err);
    if (offered)
        database_send(connection,
                      "INSERT INTO encryption_key VALUES ('current', $1) ON CONFLICT DO NOTHING",
                      VALUES(TEXT(offered)));
    database_run(connection, "SELECT id FROM encryption_key", NULL, read_id, (void *)id);
    return database_end(connection);
}

static void refuse_key(const struct encryption_key *key, const char *id, struct error *err)
{
    error_fill(err, ERR_UNAVAILABLE, KEY_REMEDY,
               "stored secrets were encrypted with the key %.16s, and this server has the key %s",
               id, key->id);
}

/* A server with another key must not add secrets that the other servers cannot read. */
static const struct encryption_key *key_for_sealing(struct store *store, struct error *err)
{
    char *id = NULL;
    const struct encryption_key *key =
        find_key_id(store, NULL, &id, err) == 0 ? load_key(store, !id, err) : NULL;
    if (key && !id && find_key_id(store, key->id, &id, err) < 0)
        key = NULL;
    if (key && !streq(id, key->id)) {
        refuse_key(key, or_empty(id), err);
        key = NULL;
    }
    free(id);
    return key;
}

int sealed_check_key(struct store *store, struct error *err)
{
    char *id = NULL;
    if (find_key_id(store, NULL, &id, err) < 0)
        return -1;
    if (!id && !store->encryption.source)
        return 0;
    const struct encryption_key *key = load_key(store, false, err);
    int result = key ? id != NULL : -1;
    if (key && id && !streq(id, key->id)) {
        refuse_key(key, id, err);
        result = -1;
    }
    free(id);
    return result;
}

int sealed_forget_key(struct store *store, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    database_send(writing, "DELETE FROM encryption_key", NULL);
    audit_write(store, writing, NULL, NULL, "key_forget", NULL);
    return database_end(writing);
}

char *sealed_make(struct store *store, const char *context, const char *secret, struct error *err)
{
    const struct encryption_key *key = key_for_sealing(store, err);
    if (!key)
        return NULL;
    struct buf sealed = {0};
    size_t size = strlen(secret);
    uint8_t *box = xcalloc(NONCE_BYTES + size + TAG_BYTES, 1);
    memcpy(box + NONCE_BYTES, secret, size + 1);
    if (RAND_bytes(box, NONCE_BYTES) == 1 && run_cipher(key, true, context, box, size)) {
        buf_printf(&sealed, VERSION "%s:", key->id);
        base64_encode(&sealed, box, NONCE_BYTES + size + TAG_BYTES);
    } else {
        error_fill(err, ERR_FAILED, NULL, "OpenSSL cannot encrypt with AES-256-GCM");
    }
    free(box);
    return sealed.data;
}

static char *decrypt(const struct encryption_key *key, const char *context, const char *digits)
{
    struct buf box = {0};
    char *secret = NULL;
    if (base64_decode(&box, digits, strlen(digits)) && box.size >= NONCE_BYTES + TAG_BYTES) {
        size_t size = box.size - NONCE_BYTES - TAG_BYTES;
        if (run_cipher(key, false, context, (uint8_t *)box.data, size))
            secret = xmemdup(box.data + NONCE_BYTES, size);
    }
    buf_release(&box);
    return secret;
}

char *sealed_open(struct store *store, const char *context, const char *sealed, struct error *err)
{
    const struct encryption_key *key = load_key(store, false, err);
    if (!key)
        return NULL;
    char *secret = NULL;
    const char *id = starts_with(sealed, VERSION) ? sealed + strlen(VERSION) : "";
    const char *colon = strchr(id, ':');
    if (colon && !starts_with(id, key->id)) {
        refuse_key(key, id, err);
        return NULL;
    }
    if (colon)
        secret = decrypt(key, context, colon + 1);
    if (!secret)
        error_fill(err, ERR_FAILED, "Give the secret again.",
                   "a stored secret is damaged, or belongs to something else");
    return secret;
}
