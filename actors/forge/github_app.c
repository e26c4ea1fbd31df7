#include "actors/forge/github_app.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <pthread.h>

#include "actors/forge/internal.h"
#include "base/clock.h"
#include "base/hash.h"
#include "config/secret_cache.h"

/* GitHub refuses a JWT that is from the future or lasts over 10 minutes, and clocks drift. */
#define JWT_BACKDATE_S 60
#define JWT_LIFETIME_S 540
/* A token lasts an hour. What is left must be enough for a slow clone or push. */
#define MIN_TOKEN_LEFT_S 1800

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map installations; /* cJSON, by cache_key */

bool github_app_is_used(const struct forge *forge)
{
    return json_get(forge->settings, "app");
}

static EVP_PKEY *read_key(const struct forge *forge, struct error *err)
{
    char *text =
        secrets_read_pem(forge_field(forge->settings, "app.private_key"), forge->cancelled, err);
    if (!text)
        return NULL;
    BIO *input = BIO_new_mem_buf(text, -1);
    /* The empty passphrase keeps OpenSSL from asking for one on the terminal. */
    EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, (char *)"");
    BIO_free(input);
    OPENSSL_cleanse(text, strlen(text));
    free(text);
    ERR_clear_error();
    if (key && EVP_PKEY_is_a(key, "RSA"))
        return key;
    EVP_PKEY_free(key);
    error_fill(err, ERR_USAGE, "Use the .pem file from the App's settings on GitHub.",
               "the GitHub App's \"private_key\" is not an unencrypted RSA key in PEM format");
    return NULL;
}

static void add_header_and_claims(struct buf *jwt, const struct forge *forge)
{
    static const char header[] = "{\"alg\":\"RS256\",\"typ\":\"JWT\"}";
    int64_t now = (int64_t)clock_wall();
    cJSON *claims = cJSON_CreateObject();
    json_set_number(claims, "iat", (double)(now - JWT_BACKDATE_S));
    json_set_number(claims, "exp", (double)(now + JWT_LIFETIME_S));
    json_set(claims, "iss", cJSON_Duplicate(forge_field(forge->settings, "app.id"), false));
    char *text = json_text(claims);
    base64url_encode(jwt, header, strlen(header));
    buf_putc(jwt, '.');
    base64url_encode(jwt, text, strlen(text));
    free(text);
    cJSON_Delete(claims);
}

static bool add_signature(struct buf *jwt, EVP_PKEY *key)
{
    struct buf signature = {0};
    size_t size = (size_t)EVP_PKEY_get_size(key);
    uint8_t *bytes = (uint8_t *)buf_reserve(&signature, size);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool is_signed = EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
                     EVP_DigestSign(context, bytes, &size, (uint8_t *)jwt->data, jwt->size) == 1;
    buf_putc(jwt, '.');
    if (is_signed)
        base64url_encode(jwt, bytes, size);
    EVP_MD_CTX_free(context);
    buf_release(&signature);
    ERR_clear_error();
    return is_signed;
}

/* Makes `app` a copy of `forge` that acts as the App itself. The caller frees only its token. */
static int open_as_app(struct forge *app, const struct forge *forge, struct error *err)
{
    struct buf jwt = {0};
    EVP_PKEY *key = read_key(forge, err);
    if (!key)
        return -1;
    add_header_and_claims(&jwt, forge);
    bool is_signed = add_signature(&jwt, key);
    EVP_PKEY_free(key);
    if (!is_signed) {
        buf_release(&jwt);
        return error_set(err, ERR_USAGE, "Generate a new key in the App's settings on GitHub.",
                         "cannot sign with the GitHub App's \"private_key\"");
    }
    *app = *forge;
    app->token = buf_detach(&jwt);
    secrets_remember_part(forge->settings, "JWT", app->token);
    return 0;
}

static cJSON *find_installation(const struct forge *app, struct error *err)
{
    cJSON *installation = forge_get(app, err, "repos/%s/installation", app->repo);
    if (!installation && err->kind == ERR_NOT_FOUND)
        error_fill(err, ERR_NOT_FOUND, "Install it there, from the App's settings on GitHub.",
                   "the GitHub App is not installed on %s", app->repo);
    else if (!installation && err->kind == ERR_DENIED)
        error_remedy(err, "Check the App's \"id\" and \"private_key\", and this machine's clock.");
    return installation;
}

static cJSON *ask_for_token(const struct forge *app, const cJSON *installation, struct error *err)
{
    cJSON *body = cJSON_CreateObject();
    cJSON_AddItemToArray(json_set(body, "repositories", cJSON_CreateArray()),
                         cJSON_CreateString(strchr(app->repo, '/') + 1));
    cJSON *reply = forge_send(app, "POST", body, err, "app/installations/%" PRId64 "/access_tokens",
                              json_count(installation, "id", 0));
    const char *token = json_string(reply, "token", "");
    if (!reply || (*token && !strpbrk(token, " \r\n")))
        return reply;
    cJSON_Delete(reply);
    error_fill(err, ERR_CONFLICT, "Check the host's \"api\".", "GitHub's response has no token");
    return NULL;
}

static cJSON *fetch_installation(const struct forge *forge, struct error *err)
{
    struct forge app;
    if (open_as_app(&app, forge, err) < 0)
        return NULL;
    cJSON *raw = find_installation(&app, err);
    cJSON *grant = raw ? ask_for_token(&app, raw, err) : NULL;
    cJSON *installation = grant ? cJSON_CreateObject() : NULL;
    if (installation) {
        forge_copy_text(installation, "token", grant, "token");
        forge_copy_time(installation, "expires", grant, "expires_at");
        forge_copy_text(installation, "slug", raw, "app_slug");
        json_set(installation, "permissions",
                 cJSON_Duplicate(json_get(grant, "permissions"), true));
        json_set(installation, "events", cJSON_Duplicate(json_get(raw, "events"), true));
        secrets_remember_part(forge->settings, forge->repo, json_string(grant, "token", ""));
    }
    cJSON_Delete(grant);
    cJSON_Delete(raw);
    free(app.token);
    return installation;
}

static char *cache_key(const struct forge *forge)
{
    char *app = json_text(json_get(forge->settings, "app"));
    char *key = xformat("%s %s %s", forge->api, forge->repo, app);
    free(app);
    return key;
}

/* The lock is not held while GitHub is asked. Two threads may then each get a token, and both are
 * valid. */
cJSON *github_app_installation(const struct forge *forge, struct error *err)
{
    char *key = cache_key(forge);
    pthread_mutex_lock(&lock);
    cJSON *installation = cJSON_Duplicate(map_get(&installations, key), true);
    pthread_mutex_unlock(&lock);
    if (json_number(installation, "expires", 0) - clock_wall() < MIN_TOKEN_LEFT_S) {
        cJSON_Delete(installation);
        installation = fetch_installation(forge, err);
        pthread_mutex_lock(&lock);
        if (installation)
            cJSON_Delete(map_put(&installations, key, cJSON_Duplicate(installation, true)));
        pthread_mutex_unlock(&lock);
    }
    free(key);
    return installation;
}

bool github_app_forget_token(const struct forge *forge)
{
    /* Only a JWT begins with the base64 of '{"'. */
    if (!github_app_is_used(forge) || starts_with(forge->token, "eyJ"))
        return false;
    char *key = cache_key(forge);
    pthread_mutex_lock(&lock);
    if (streq(json_string(map_get(&installations, key), "token", NULL), forge->token))
        cJSON_Delete(map_remove(&installations, key));
    pthread_mutex_unlock(&lock);
    free(key);
    return true;
}

cJSON *github_app_hook(const struct forge *forge, struct error *err)
{
    struct forge app;
    if (open_as_app(&app, forge, err) < 0)
        return NULL;
    cJSON *settings = forge_get(&app, err, "app/hook/config");
    free(app.token);
    return settings;
}
