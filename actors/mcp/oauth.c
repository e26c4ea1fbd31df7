/* A server may accept a refresh token only once. So a refresh holds a lock in the store, which all
 * servers share, and stores the new tokens before they are used. */
#include "actors/mcp/oauth.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/url_encoding.h"
#include "config/secret_cache.h"

#define REFRESH_TIMEOUT_S 15
#define EXPIRY_MARGIN_S 30
#define MAX_LIFETIME_S (100 * 365 * 86400.0)
#define MAX_REPLY_BYTES (64 * KIB)
#define MAX_SAVE_TRIES 10

static const char *token_name(const struct object *credential)
{
    return credential_is(credential, "mcp_oauth") ? "access_token" : "token";
}

static char *get_secret(const struct outbound_origin *origin, const struct object *credential,
                        const char *name, struct error *err)
{
    return stored_secret_get(origin->store, credential, name, origin->job, err);
}

bool oauth_can_refresh(const struct object *credential)
{
    return stored_secret_exists(credential, "refresh_token");
}

void oauth_redact(struct store *store, const struct object *credential, struct buf *text)
{
    struct list forms = {0};
    struct error err;
    const cJSON *sealed;
    cJSON_ArrayForEach(sealed, json_get(credential->data, SEALED_MEMBER)) {
        char *value = stored_secret_get(store, credential, sealed->string, NULL, &err);
        if (value)
            secrets_add_forms(&forms, value);
        free(value);
    }
    secrets_redact(text->data, text->size);
    secrets_redact_forms(&forms, text->data, text->size);
    list_release(&forms);
}

static int add_client(const struct outbound_origin *origin, const struct object *credential,
                      struct buf *form, struct list *headers, struct error *err)
{
    const cJSON *refresh = json_get(credential_auth(credential), "refresh");
    const char *id = json_string(refresh, "client_id", "");
    const char *method = json_string(json_get(refresh, "token_endpoint_auth"), "type", "none");
    char *secret =
        streq(method, "none") ? xstrdup("") : get_secret(origin, credential, "client_secret", err);
    if (!secret)
        return -1;
    if (streq(method, "client_secret_basic")) {
        list_take(headers, oauth_basic_header(id, secret));
    } else {
        url_add_field(form, "client_id", id);
        url_add_field(form, "client_secret", secret);
    }
    free(secret);
    return 0;
}

/* It cannot be cancelled, since a reply that is not read may have the only refresh token. */
static int send_refresh(const struct outbound_origin *origin, const struct object *credential,
                        struct outbound_request *exchange, struct error *err)
{
    const cJSON *refresh = json_get(credential_auth(credential), "refresh");
    struct outbound_origin uncancelled = *origin;
    struct buf form = {0};
    char *token = get_secret(origin, credential, "refresh_token", err);
    uncancelled.cancelled = NULL;
    buf_puts(&form, "grant_type=refresh_token");
    url_add_field(&form, "refresh_token", token);
    url_add_field(&form, "scope", json_string(refresh, "scope", NULL));
    url_add_field(&form, "resource", json_string(refresh, "resource", NULL));
    int result = token ? add_client(origin, credential, &form, &exchange->headers, err) : -1;
    list_add(&exchange->headers, "Accept: application/json");
    exchange->method = "POST";
    exchange->url = json_string(refresh, "token_endpoint", "");
    exchange->body = form.data;
    exchange->secret = credential->id;
    exchange->timeout_s = REFRESH_TIMEOUT_S;
    exchange->max_bytes = MAX_REPLY_BYTES;
    if (result == 0)
        result = outbound_send(&uncancelled, exchange, err);
    buf_release(&form);
    free(token);
    return result;
}

static bool is_token(const char *text)
{
    return text && strlen(text) >= MIN_SECRET && !strpbrk(text, "\r\n") && !json_has_nul(text);
}

static int take_tokens(struct store *store, struct object *credential, const cJSON *reply,
                       struct error *err)
{
    const char *refresh_token = json_string(reply, "refresh_token", NULL);
    /* Some servers send the number as text. */
    double lifetime =
        json_number(reply, "expires_in", strtod(json_string(reply, "expires_in", "0"), NULL));
    cJSON *auth = credential_auth(credential);
    json_set_string(auth, "expires_at", NULL);
    if (lifetime > 0 && lifetime < MAX_LIFETIME_S)
        json_set_string(auth, "expires_at", timestamp_format(clock_wall() + lifetime).text);
    credential->updated = timestamp_round(clock_wall());
    if (is_token(refresh_token) &&
        stored_secret_set(store, credential, "refresh_token", refresh_token, err) < 0)
        return -1;
    return stored_secret_set(store, credential, "access_token",
                             json_string(reply, "access_token", ""), err);
}

static int reload(struct store *store, struct object *credential, struct error *err)
{
    struct object now = {0};
    int result = objects_get(store, credential->owner, credential->type, credential->id, &now, err);
    if (now.archived || (result < 0 && err->kind == ERR_NOT_FOUND))
        result = error_set(err, ERR_DENIED, NULL, "its owner has withdrawn %s", credential->id);
    if (result < 0) {
        object_release(&now);
        return -1;
    }
    object_release(credential);
    *credential = now;
    return 0;
}

/* If the owner has stored other secrets during the refresh, those win. */
static int save_tokens(struct store *store, struct object *credential, const cJSON *reply,
                       struct error *err)
{
    cJSON *used = cJSON_Duplicate(json_get(credential->data, SEALED_MEMBER), true);
    int result = 1;
    for (int tries = 0; result > 0 && tries < MAX_SAVE_TRIES; tries++) {
        result = reload(store, credential, err);
        const cJSON *sealed = json_get(credential->data, SEALED_MEMBER);
        if (result < 0 ||
            !json_equal(json_get(used, "refresh_token"), json_get(sealed, "refresh_token")))
            break;
        result = take_tokens(store, credential, reply, err);
        if (result < 0)
            break;
        struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
        bool is_saved = objects_update(writing, credential);
        result = database_end(writing) < 0 ? -1 : !is_saved;
    }
    cJSON_Delete(used);
    if (result > 0)
        return error_set(err, ERR_BUSY, NULL, "%s keeps changing", credential->id);
    return result;
}

/* Only OAuth's error code is quoted, because the rest of a reply may repeat a secret. */
static int explain_refusal(long status, const cJSON *reply, struct error *err)
{
    const char *code = json_string(reply, "error", "");
    bool is_code = strlen(code) < 40 && !code[strspn(code, "abcdefghijklmnopqrstuvwxyz_")];
    bool is_temporary = status == 408 || status == 429 || status >= 500;
    return error_set(err, is_temporary ? ERR_UNAVAILABLE : ERR_DENIED,
                     is_temporary ? NULL : "Authorize again, and update the credential.",
                     "the token endpoint gave no usable token (HTTP %ld%s%s)", status,
                     is_code && *code ? ", " : "", is_code ? code : "");
}

static int refresh(const struct outbound_origin *origin, struct object *credential,
                   struct outbound_request *exchange, struct error *err)
{
    if (!oauth_can_refresh(credential))
        return error_set(err, ERR_DENIED, "Update the credential.", "it rejected %s (HTTP 401)",
                         credential->id);
    if (send_refresh(origin, credential, exchange, err) < 0) {
        error_context(err, "the token endpoint");
        err->kind = ERR_UNAVAILABLE;
        return -1;
    }
    cJSON *reply = json_parse(buf_text(&exchange->reply), exchange->reply.size);
    int result = exchange->status / 100 == 2 && is_token(json_string(reply, "access_token", NULL))
                     ? save_tokens(origin->store, credential, reply, err)
                     : explain_refusal(exchange->status, reply, err);
    cJSON_Delete(reply);
    return result;
}

static char *replace_under_lock(const struct outbound_origin *origin, struct object *credential,
                                const char *rejected, struct outbound_request *exchange,
                                struct error *err)
{
    if (reload(origin->store, credential, err) < 0)
        return NULL;
    char *token = get_secret(origin, credential, token_name(credential), err);
    if (!streq(token, rejected))
        return token;
    free(token);
    if (refresh(origin, credential, exchange, err) < 0)
        return NULL;
    return get_secret(origin, credential, token_name(credential), err);
}

char *oauth_replace_token(const struct outbound_origin *origin, struct object *credential,
                          const char *rejected, struct outbound_request *exchange,
                          struct error *err)
{
    if (vaults_lock(origin->store, credential->owner, credential->id, origin->cancelled, err) < 0)
        return NULL;
    char *token = replace_under_lock(origin, credential, rejected, exchange, err);
    vaults_unlock(origin->store, credential->owner, credential->id);
    return token;
}

/* If the refresh fails, a token that has not quite expired is still worth sending. */
char *oauth_token(const struct outbound_origin *origin, struct object *credential,
                  struct error *err)
{
    double expiry;
    char *token = get_secret(origin, credential, token_name(credential), err);
    if (!token || !oauth_can_refresh(credential) ||
        !timestamp_parse(json_string(credential_auth(credential), "expires_at", ""), &expiry) ||
        clock_wall() < expiry - EXPIRY_MARGIN_S)
        return token;
    struct outbound_request exchange = {0};
    char *fresh = oauth_replace_token(origin, credential, token, &exchange, err);
    outbound_request_release(&exchange);
    if (!fresh && clock_wall() < expiry) {
        log_failure(LOG_DEBUG, err, "cannot refresh %s yet", credential->id);
        return token;
    }
    free(token);
    return fresh;
}
