#include "actors/service/sign_on/flow.h"

#include <strings.h>

#include "actors/service/sign_on/claims.h"
#include "actors/service/sign_on/id_token.h"
#include "actors/service/sign_on/person.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/plain_http.h"
#include "base/schema.h"
#include "base/text.h"
#include "base/url_encoding.h"
#include "config/url_host.h"
#include "store/pending_sign_ins.h"

#define DAY_S 86400

struct attempt {
    struct service_call *call;
    struct oidc_config oidc;
    struct provider provider;
    struct browser_flow flow;
    cJSON *tokens, *claims;
    struct sign_in sign_in;
    const char *fault; /* the audit's reason, if the step that is running refuses */
};

static const char *param(const struct attempt *attempt, const char *name)
{
    return json_string(attempt->call->params, name, "");
}

static int begin(struct attempt *attempt, struct error *err)
{
    attempt->call->reply = cJSON_CreateObject();
    if (oidc_config_read(&attempt->oidc, attempt->call->config))
        return 0;
    return error_set(err, ERR_NOT_FOUND, "Sign in with a token.", "this server has no provider");
}

static int open_provider(struct attempt *attempt, struct error *err)
{
    return provider_open(&attempt->provider, &attempt->oidc, attempt->call->cancelled, err);
}

/* Anybody can call these steps, and the cause of a failure may name the server's own files, hosts
 * and database. So only a refusal is passed on as it is. */
static int end(struct attempt *attempt, const struct origin *origin, int result, struct error *err)
{
    if (result < 0 && err->kind == ERR_DENIED) {
        sign_ins_note_refusal(attempt->call->store, origin, attempt->fault, NULL,
                              attempt->sign_in.identity.subject);
        log_warn("refused a sign-in%s%s: %s", attempt->claims ? " of the subject " : "",
                 or_empty(attempt->sign_in.identity.subject), err->cause);
    } else if (result < 0 && *attempt->oidc.issuer) {
        log_failure(LOG_ERROR, err, "cannot sign a person in");
        error_fill(err, ERR_UNAVAILABLE, "Try again later. The server's log has the cause.",
                   "signing in through the provider does not work at the moment");
    }
    provider_close(&attempt->provider);
    free(attempt->flow.redirect_uri);
    cJSON_Delete(attempt->tokens);
    cJSON_Delete(attempt->claims);
    identity_release(&attempt->sign_in.identity);
    rights_release(&attempt->sign_in.rights);
    list_release(&attempt->sign_in.reserved);
    free(attempt->sign_in.name);
    return result;
}

static bool is_at_host(const char *url, const char *host)
{
    const char *authority = strstr(url, "://") + strlen("://");
    size_t size = strcspn(authority, "/");
    return host && strlen(host) == size && !strncasecmp(authority, host, size);
}

/* The browser writes a URL its own way, for example without the default port. */
static bool is_same_page(const char *url, const struct url_host *place, const char *configured)
{
    struct url_host other;
    if (!url_host_parse(&other, configured) || !streq(other.host, place->host) ||
        other.port != place->port || other.is_secure != place->is_secure)
        return false;
    const char *path = strchrnul(strstr(url, "://") + strlen("://"), '/');
    const char *other_path = strchrnul(strstr(configured, "://") + strlen("://"), '/');
    return urls_equal_but_for_slash(path, other_path);
}

/* The provider sends the code to the page, which must therefore be this server's. */
static int choose_redirect(struct attempt *attempt, const char *host, struct error *err)
{
    const char *page = param(attempt, "page"), *configured = attempt->oidc.server_url;
    struct url_host place;
    bool is_valid = (starts_with(page, "https://") || plain_http_is_local(page)) &&
                    url_host_parse(&place, page) && !place.has_login && !strpbrk(page, "?#\\");
    attempt->fault = "foreign_redirect";
    if (configured && !(is_valid && is_same_page(page, &place, configured)))
        return error_set(err, ERR_DENIED, "Open that address.",
                         "people sign in to this server at %.300s", configured);
    if (!configured && !(is_valid && is_at_host(page, host)))
        return error_set(err, ERR_DENIED, "Behind a proxy, the operator must set server.url.",
                         "the page's address is not this server's");
    attempt->flow.redirect_uri = configured ? oidc_redirect_uri(&attempt->oidc) : xstrdup(page);
    return 0;
}

static int start(struct attempt *attempt, struct error *err)
{
    struct browser_flow *flow = &attempt->flow;
    char state[33], secret[65];
    random_hex(state, sizeof state - 1);
    random_hex(secret, sizeof secret - 1);
    random_hex(flow->nonce, sizeof flow->nonce - 1);
    random_hex(flow->verifier, sizeof flow->verifier - 1);
    char *key = xformat("%s %s", state, secret);
    char *url = provider_sign_in_url(&attempt->provider, flow->redirect_uri, state, flow->nonce,
                                     flow->verifier);
    int result = pending_add_flow(attempt->call->store, key, flow, err);
    json_set_string(attempt->call->reply, "url", url);
    json_set_string(attempt->call->reply, "secret", secret);
    free(url);
    free(key);
    return result;
}

int flow_start(struct service_call *call, const struct origin *origin, const char *host,
               struct error *err)
{
    struct attempt attempt = {.call = call};
    bool has_started = begin(&attempt, err) == 0 && choose_redirect(&attempt, host, err) == 0 &&
                       open_provider(&attempt, err) == 0 && start(&attempt, err) == 0;
    return end(&attempt, origin, has_started ? 0 : -1, err);
}

static int take_flow(struct attempt *attempt, struct error *err)
{
    char *key = xformat("%s %s", param(attempt, "state"), param(attempt, "secret"));
    int found = pending_take_flow(attempt->call->store, key, &attempt->flow, err);
    free(key);
    attempt->fault = "wrong_state";
    if (found == 0)
        return error_set(err, ERR_DENIED, "Sign in again.",
                         "this sign-in was not started in this tab, has expired, or has been used");
    return found < 0 ? -1 : 0;
}

static int redeem(struct attempt *attempt, struct error *err)
{
    attempt->fault = "refused_by_provider";
    if (!*param(attempt, "code")) {
        struct buf reason = {0};
        text_one_line(&reason, param(attempt, "error"), 300);
        error_fill(err, ERR_DENIED, NULL, "the provider refused: %s", buf_text(&reason));
        buf_release(&reason);
        return -1;
    }
    if (open_provider(attempt, err) < 0)
        return -1;
    attempt->tokens = provider_redeem(&attempt->provider, param(attempt, "code"),
                                      attempt->flow.redirect_uri, attempt->flow.verifier, err);
    return attempt->tokens ? 0 : -1;
}

static int identify(struct attempt *attempt, struct error *err)
{
    struct identity *identity = &attempt->sign_in.identity;
    attempt->claims =
        id_token_verify(&attempt->provider, json_string(attempt->tokens, "id_token", ""),
                        attempt->flow.nonce, &attempt->fault, err);
    if (!attempt->claims)
        return -1;
    identity->issuer = oidc_stored_issuer(&attempt->oidc);
    identity->subject = xstrdup(json_string(attempt->claims, "sub", ""));
    identity->due = clock_wall() + attempt->oidc.recheck_s;
    if (!provider_has_userinfo(&attempt->provider))
        return 0;
    /* Some providers refuse every client's token there. A later refusal then means nothing. */
    identity->userinfo = person_add_userinfo(&attempt->provider, attempt->tokens, identity->subject,
                                             attempt->claims, err);
    return identity->userinfo != USERINFO_NOTHING || err->kind == ERR_DENIED ? 0 : -1;
}

/* Whoever had one of these names would own a hook's or a schedule's jobs, or get a password, a
 * budget or a base agent. */
static void list_configured_users(const struct config *config, struct list *names)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(config->root, "hooks"))
        list_add(names, json_string(entry, "user", ""));
    cJSON_ArrayForEach(entry, json_get(config->root, "schedules"))
        list_add(names, json_string(entry, "user", ""));
    cJSON_ArrayForEach(entry, json_get(config->root, "tools"))
        schema_keys(json_get(entry, "passwords"), names);
    schema_keys(json_get(json_get(config->root, "server"), "users"), names);
}

static void choose_name(struct attempt *attempt)
{
    struct sign_in *sign_in = &attempt->sign_in;
    const struct config *config = attempt->call->config;
    sign_in->name = claims_suggest_name(&attempt->oidc, attempt->claims);
    list_configured_users(config, &sign_in->reserved);
    /* Otherwise "bob!", or a display name, would pass as "bob" in the systems that tools reach. */
    if (oidc_tool_given_names(config) &&
        !claims_vouch_for_name(&attempt->oidc, attempt->claims, sign_in->name))
        list_add(&sign_in->reserved, sign_in->name);
}

static int admit(struct attempt *attempt, struct error *err)
{
    struct service_call *call = attempt->call;
    struct sign_in *sign_in = &attempt->sign_in;
    attempt->fault = "not_admitted";
    if (claims_read_rights(&attempt->provider, attempt->claims, &sign_in->rights, err) < 0 ||
        person_keep_refresh(call->store, &sign_in->identity, attempt->tokens, err) < 0)
        return -1;
    choose_name(attempt);
    sign_in->token_expires = clock_wall() + attempt->oidc.token_days * DAY_S;
    attempt->fault = "disabled_user";
    return identities_sign_in(call->store, sign_in, call->reply, err);
}

int flow_finish(struct service_call *call, const struct origin *origin, struct error *err)
{
    struct attempt attempt = {.call = call};
    bool is_admitted = begin(&attempt, err) == 0 && take_flow(&attempt, err) == 0 &&
                       redeem(&attempt, err) == 0 && identify(&attempt, err) == 0 &&
                       admit(&attempt, err) == 0;
    return end(&attempt, origin, is_admitted ? 0 : -1, err);
}
