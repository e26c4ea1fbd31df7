#include "actors/service/sign_on/provider.h"

#include <pthread.h>

#include "actors/runtime/http_blocking.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/plain_http.h"
#include "base/text.h"
#include "base/url_encoding.h"
#include "config/secret_cache.h"
#include "config/url_host.h"

#define TIMEOUT_S 10
#define MAX_REPLY MIB
#define CACHE_S 300
#define CHECK_ISSUER "Check server.oidc.issuer, and that the provider is running."

struct cached_document {
    char *url;
    cJSON *value;
    double expires;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
static struct cached_document cached_description, cached_keys;

static cJSON *cache_get(const struct cached_document *cached, const char *url)
{
    pthread_mutex_lock(&lock);
    bool is_fresh = streq(cached->url, url) && clock_steady() < cached->expires;
    cJSON *copy = is_fresh ? cJSON_Duplicate(cached->value, true) : NULL;
    pthread_mutex_unlock(&lock);
    return copy;
}

static void cache_put(struct cached_document *cached, const char *url, const cJSON *value)
{
    pthread_mutex_lock(&lock);
    string_set(&cached->url, url);
    cJSON_Delete(cached->value);
    cached->value = cJSON_Duplicate(value, true);
    cached->expires = clock_steady() + CACHE_S;
    pthread_mutex_unlock(&lock);
}

/* Releases the exchange but for its status. *reply is NULL unless the body is a JSON object. */
static int send_request(struct http_exchange *exchange, cJSON **reply, struct error *err)
{
    exchange->method = exchange->body ? "POST" : "GET";
    exchange->timeout_s = TIMEOUT_S;
    list_add(&exchange->headers, "Accept: application/json");
    int result = http_exchange_run(exchange, err);
    if (result < 0 && err->kind != ERR_CANCELLED)
        error_fill(err, ERR_UNAVAILABLE, CHECK_ISSUER, "cannot reach the provider at %.300s: %s",
                   exchange->url, err->cause);
    else if (result == 0 && exchange->reply.size > MAX_REPLY)
        result = error_set(err, ERR_UNAVAILABLE, CHECK_ISSUER,
                           "the reply from %.300s is larger than 1 MiB", exchange->url);
    *reply = result < 0 ? NULL : json_parse(buf_text(&exchange->reply), exchange->reply.size);
    if (!cJSON_IsObject(*reply)) {
        cJSON_Delete(*reply);
        *reply = NULL;
    }
    http_exchange_release(exchange);
    return result;
}

/* Fills `err` and returns NULL. */
static cJSON *unexpected(const struct http_exchange *exchange, const char *wanted, cJSON *reply,
                         struct error *err)
{
    error_fill(err, ERR_UNAVAILABLE, CHECK_ISSUER,
               "the provider answered %.300s with HTTP %ld and no %s", exchange->url,
               exchange->status, wanted);
    cJSON_Delete(reply);
    return NULL;
}

static cJSON *fetch(const struct provider *provider, const char *url, const char *member,
                    struct error *err)
{
    struct http_exchange exchange = {.url = url, .cancelled = provider->cancelled};
    cJSON *reply;
    if (send_request(&exchange, &reply, err) < 0)
        return NULL;
    if (exchange.status == 200 && json_get(reply, member))
        return reply;
    return unexpected(&exchange, member, reply, err);
}

static const char *described(const struct provider *provider, const char *name)
{
    return json_string(provider->description, name, NULL);
}

static bool supports(const struct provider *provider, const char *list, const char *value)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(provider->description, list))
        if (streq(cJSON_GetStringValue(item), value))
            return true;
    return false;
}

const char *provider_issuer(const struct provider *provider)
{
    return or_empty(described(provider, "issuer"));
}

bool provider_has_userinfo(const struct provider *provider)
{
    return described(provider, "userinfo_endpoint") != NULL;
}

/* The first sign is Gitea's and Forgejo's, and the second is GitLab's. */
bool provider_is_forge(const struct provider *provider)
{
    return ends_with(described(provider, "authorization_endpoint"), "/login/oauth/authorize") ||
           supports(provider, "claims_supported", "groups_direct");
}

static int check_endpoint(const struct provider *provider, const char *name, struct error *err)
{
    const char *url = or_empty(described(provider, name));
    struct url_host place;
    bool may_be_plain = plain_http_is_local(provider->oidc->issuer) && plain_http_is_local(url);
    if (url_host_parse(&place, url) && (place.is_secure || may_be_plain) && !place.has_login &&
        !strchr(url, '#'))
        return 0;
    return error_set(err, ERR_UNAVAILABLE, "Check the provider's own public address.",
                     "the provider's %s is not an https:// URL", name);
}

static int check_description(const struct provider *provider, struct error *err)
{
    const char *issuer = provider_issuer(provider);
    if (!urls_equal_but_for_slash(issuer, provider->oidc->issuer))
        return error_set(err, ERR_UNAVAILABLE, "Make server.oidc.issuer the same.",
                         "the provider calls itself \"%.300s\"", issuer);
    if (check_endpoint(provider, "authorization_endpoint", err) < 0 ||
        check_endpoint(provider, "token_endpoint", err) < 0 ||
        check_endpoint(provider, "jwks_uri", err) < 0)
        return -1;
    return provider_has_userinfo(provider) ? check_endpoint(provider, "userinfo_endpoint", err) : 0;
}

int provider_open(struct provider *provider, const struct oidc_config *oidc,
                  const atomic_bool *cancelled, struct error *err)
{
    char *url = xformat("%s%s.well-known/openid-configuration", oidc->issuer,
                        ends_with(oidc->issuer, "/") ? "" : "/");
    *provider = (struct provider){oidc, cancelled, cache_get(&cached_description, url)};
    int result = 0;
    if (!provider->description) {
        provider->description = fetch(provider, url, "issuer", err);
        result = provider->description ? check_description(provider, err) : -1;
        if (result == 0)
            cache_put(&cached_description, url, provider->description);
    }
    free(url);
    return result;
}

void provider_close(struct provider *provider)
{
    cJSON_Delete(provider->description);
    provider->description = NULL;
}

cJSON *provider_keys(const struct provider *provider, bool is_fresh, struct error *err)
{
    const char *url = described(provider, "jwks_uri");
    cJSON *keys = is_fresh ? NULL : cache_get(&cached_keys, url);
    if (keys)
        return keys;
    keys = fetch(provider, url, "keys", err);
    if (keys)
        cache_put(&cached_keys, url, keys);
    return keys;
}

/* Some providers refuse a scope that they do not know, so two are asked for only if offered. */
static void add_scope(struct buf *query, const struct provider *provider)
{
    static const char *const optional[] = {"groups", "offline_access"};
    const cJSON *configured = provider->oidc->scopes, *item;
    struct buf scope = {0};
    buf_puts(&scope, configured ? "openid" : "openid profile email");
    cJSON_ArrayForEach(item, configured)
        if (!streq(item->valuestring, "openid"))
            buf_printf(&scope, " %s", item->valuestring);
    for (size_t i = 0; !configured && i < COUNT(optional); i++)
        if (supports(provider, "scopes_supported", optional[i]))
            buf_printf(&scope, " %s", optional[i]);
    url_add_field(query, "scope", scope.data);
    buf_release(&scope);
}

char *provider_sign_in_url(const struct provider *provider, const char *redirect_uri,
                           const char *state, const char *nonce, const char *verifier)
{
    const char *endpoint = described(provider, "authorization_endpoint");
    const cJSON *parameter;
    struct hash digest = hash_of(verifier, strlen(verifier));
    struct buf query = {0}, challenge = {0};
    base64url_encode(&challenge, digest.bytes, sizeof digest.bytes);
    url_add_field(&query, "response_type", "code");
    url_add_field(&query, "client_id", provider->oidc->client_id);
    url_add_field(&query, "redirect_uri", redirect_uri);
    add_scope(&query, provider);
    url_add_field(&query, "state", state);
    url_add_field(&query, "nonce", nonce);
    url_add_field(&query, "code_challenge", challenge.data);
    url_add_field(&query, "code_challenge_method", "S256");
    cJSON_ArrayForEach(parameter, provider->oidc->parameters)
        url_add_field(&query, parameter->string, parameter->valuestring);
    char *url = xformat("%s%c%s", endpoint, strchr(endpoint, '?') ? '&' : '?', query.data);
    buf_release(&query);
    buf_release(&challenge);
    return url;
}

/* Basic authentication is the standard's default. The form is preferred where it is offered, since
 * providers disagree on whether the header's parts are URL-encoded. */
static int add_client(const struct provider *provider, struct buf *form, struct list *headers,
                      struct error *err)
{
    char *secret = secrets_read(provider->oidc->client_secret, provider->cancelled, err);
    if (!secret)
        return error_set(err, ERR_UNAVAILABLE, err->remedy, "server.oidc.client_secret: %s",
                         err->cause);
    if (supports(provider, "token_endpoint_auth_methods_supported", "client_secret_post")) {
        url_add_field(form, "client_id", provider->oidc->client_id);
        url_add_field(form, "client_secret", secret);
    } else {
        list_take(headers, oauth_basic_header(provider->oidc->client_id, secret));
    }
    free(secret);
    return 0;
}

/* Whether an OAuth error is about the code or the refresh token, and not about this client. */
static bool refuses_grant(const char *code)
{
    static const char *const codes[] = {"invalid_grant",  "invalid_request",      "access_denied",
                                        "login_required", "interaction_required", "token_inactive"};
    for (size_t i = 0; i < COUNT(codes); i++)
        if (streq(code, codes[i]))
            return true;
    return false;
}

static void explain_refusal(long status, const cJSON *reply, const char *grant, struct error *err)
{
    const char *code = json_string(reply, "error", "");
    char *details = xformat("%s %s", code, json_string(reply, "error_description", ""));
    struct buf line = {0};
    text_redact(details, grant);
    secrets_redact(details, strlen(details));
    text_one_line(&line, details, 200);
    buf_trim(&line);
    if (refuses_grant(code))
        error_fill(err, ERR_DENIED, NULL, "the provider refused: %s", buf_text(&line));
    else if (status == 401 || streq(code, "invalid_client"))
        error_fill(err, ERR_UNAVAILABLE, "Check server.oidc.client_id and client_secret.",
                   "the provider does not accept the client: %s", buf_text(&line));
    else
        error_fill(err, ERR_REFUSED, "Check how the client is registered there.",
                   "the provider gave no token: %s", buf_text(&line));
    buf_release(&line);
    free(details);
}

/* It cannot be cancelled, since a reply that is not read may have the only refresh token. */
static cJSON *request_tokens(const struct provider *provider, struct buf *form, const char *grant,
                             struct error *err)
{
    struct http_exchange exchange = {.url = described(provider, "token_endpoint"), .is_form = true};
    cJSON *reply = NULL;
    int result = add_client(provider, form, &exchange.headers, err);
    exchange.body = form->data;
    if (result == 0)
        result = send_request(&exchange, &reply, err);
    buf_release(form);
    if (result < 0)
        return NULL;
    if (exchange.status == 200 && json_string(reply, "access_token", NULL))
        return reply;
    if (exchange.status < 400 || exchange.status > 403 || !json_get(reply, "error"))
        return unexpected(&exchange, "token", reply, err);
    explain_refusal(exchange.status, reply, grant, err);
    cJSON_Delete(reply);
    return NULL;
}

cJSON *provider_redeem(const struct provider *provider, const char *code, const char *redirect_uri,
                       const char *verifier, struct error *err)
{
    struct buf form = {0};
    url_add_field(&form, "grant_type", "authorization_code");
    url_add_field(&form, "code", code);
    url_add_field(&form, "redirect_uri", redirect_uri);
    url_add_field(&form, "code_verifier", verifier);
    return request_tokens(provider, &form, code, err);
}

cJSON *provider_refresh(const struct provider *provider, const char *refresh_token,
                        struct error *err)
{
    struct buf form = {0};
    url_add_field(&form, "grant_type", "refresh_token");
    url_add_field(&form, "refresh_token", refresh_token);
    return request_tokens(provider, &form, refresh_token, err);
}

cJSON *provider_userinfo(const struct provider *provider, const cJSON *tokens, const char *subject,
                         struct error *err)
{
    const char *token = json_string(tokens, "access_token", "");
    struct http_exchange exchange = {.url = described(provider, "userinfo_endpoint"),
                                     .cancelled = provider->cancelled};
    cJSON *claims;
    list_take(&exchange.headers,
              xformat("Authorization: Bearer %.*s", (int)strcspn(token, "\r\n"), token));
    if (send_request(&exchange, &claims, err) < 0)
        return NULL;
    if (exchange.status == 200 && streq(json_string(claims, "sub", NULL), subject))
        return claims;
    if (exchange.status > 403)
        return unexpected(&exchange, "claims", claims, err);
    /* Gitea still issues tokens for a disabled account, but its userinfo reply is then HTML. */
    error_fill(err, ERR_DENIED, NULL, "the provider does not confirm the account (HTTP %ld)",
               exchange.status);
    cJSON_Delete(claims);
    return NULL;
}
