#include "actors/service/sign_on/recheck.h"

#include "actors/service/sign_on/claims.h"
#include "actors/service/sign_on/id_token.h"
#include "actors/service/sign_on/person.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/url_encoding.h"

/* Longer than all of one check's requests, since a refresh token may work only once. */
#define LEASE_S 120
#define RETRY_S 60
#define NEVER 1e18

METRIC(checks, .name = "reins_sign_on_checks_total",
       .help = "Times that the sign-on provider was asked about a person, by its answer.",
       .labels = {{.name = "answer", .values = METRIC_VALUES("confirmed", "refused", "none")}});

struct check {
    struct store *store;
    struct oidc_config oidc;
    struct provider provider;
    struct identity identity;
    struct rights rights;
    cJSON *tokens, *claims;
};

/* The new refresh token is stored before anything else can fail. */
static int refresh(struct check *check, struct error *err)
{
    char *token = person_open_refresh(check->store, &check->identity, err);
    check->tokens = token ? provider_refresh(&check->provider, token, err) : NULL;
    free(token);
    if (!check->tokens)
        return -1;
    int kept = person_keep_refresh(check->store, &check->identity, check->tokens, err);
    return kept > 0 ? identities_save_refresh(check->store, &check->identity, err) : kept;
}

/* A bad ID token is the provider's or a clock's fault, and says nothing about the person. */
static int read_id_token(struct check *check, struct error *err)
{
    const char *token = json_string(check->tokens, "id_token", NULL), *fault;
    if (!token)
        return 0;
    check->claims = id_token_verify(&check->provider, token, NULL, &fault, err);
    if (check->claims && streq(json_string(check->claims, "sub", ""), check->identity.subject))
        return 0;
    if (check->claims)
        return error_set(err, ERR_UNAVAILABLE, NULL, "the ID token is about another subject");
    if (err->kind == ERR_DENIED)
        err->kind = ERR_UNAVAILABLE;
    return -1;
}

/* A provider need not send an ID token after a refresh. */
static int read_claims(struct check *check, struct error *err)
{
    enum userinfo userinfo =
        provider_has_userinfo(&check->provider) ? check->identity.userinfo : USERINFO_NOTHING;
    if (read_id_token(check, err) < 0)
        return -1;
    bool is_enough = check->claims || userinfo == USERINFO_ALL;
    if (!check->claims)
        check->claims = cJSON_CreateObject();
    if (userinfo != USERINFO_NOTHING &&
        person_add_userinfo(&check->provider, check->tokens, check->identity.subject, check->claims,
                            err) == USERINFO_NOTHING)
        return -1;
    if (is_enough)
        return 0;
    return error_set(err, ERR_UNAVAILABLE, "Have its userinfo endpoint give the groups.",
                     "the provider sends no ID token after a refresh");
}

static int ask(struct check *check, const atomic_bool *cancelled, struct error *err)
{
    if (!urls_equal_but_for_slash(check->identity.issuer, check->oidc.issuer))
        return error_set(err, ERR_UNAVAILABLE, "Use `reins user unlink`.",
                         "the config no longer has the provider %s", check->identity.issuer);
    if (provider_open(&check->provider, &check->oidc, cancelled, err) < 0 ||
        refresh(check, err) < 0 || read_claims(check, err) < 0)
        return -1;
    return claims_read_rights(&check->provider, check->claims, &check->rights, err);
}

static bool has_lapsed(const struct check *check)
{
    return clock_wall() >= check->identity.confirmed + check->oidc.grace_s;
}

static int settle_unconfirmed(struct check *check, double wait_s, struct error *err)
{
    struct identity *identity = &check->identity;
    if (has_lapsed(check)) {
        identity->due = identity->refresh ? clock_wall() + check->oidc.recheck_s : NEVER;
        return identities_settle(check->store, identity, NULL,
                                 "the provider has not confirmed the account recently", err);
    }
    identity->due = MIN(clock_wall() + wait_s, identity->confirmed + check->oidc.grace_s);
    return identities_settle(check->store, identity, NULL, NULL, err);
}

/* Rechecks continue for a while, so that a suspension ends if the refusal was a mistake. */
static int settle_refused(struct check *check, const char *reason, struct error *err)
{
    if (has_lapsed(check))
        string_set(&check->identity.refresh, NULL);
    check->identity.due = check->identity.refresh ? clock_wall() + check->oidc.recheck_s : NEVER;
    return identities_settle(check->store, &check->identity, NULL, reason, err);
}

static int run(struct check *check, const atomic_bool *cancelled, struct error *err)
{
    struct error failure;
    double started = clock_wall();
    if (!check->identity.refresh)
        return settle_unconfirmed(check, check->oidc.recheck_s, err);
    if (ask(check, cancelled, &failure) == 0) {
        metric_count(&checks, "confirmed");
        check->identity.due = started + check->oidc.recheck_s;
        return identities_settle(check->store, &check->identity, &check->rights, NULL, err);
    }
    if (failure.kind == ERR_CANCELLED) {
        check->identity.due = started;
        return identities_settle(check->store, &check->identity, NULL, NULL, err);
    }
    if (failure.kind == ERR_DENIED) {
        metric_count(&checks, "refused");
        log_info("%s has no access: %s", check->identity.user, failure.cause);
        return settle_refused(check, failure.cause, err);
    }
    metric_count(&checks, "none");
    if (failure.kind == ERR_REFUSED && has_lapsed(check))
        string_set(&check->identity.refresh, NULL);
    log_failure(LOG_WARN, &failure, "cannot ask the provider about %s", check->identity.user);
    return settle_unconfirmed(check, MIN(RETRY_S, check->oidc.recheck_s), err);
}

int recheck_next(struct store *store, const struct config *config, const atomic_bool *cancelled,
                 struct error *err)
{
    struct check check = {.store = store};
    oidc_config_read(&check.oidc, config);
    int result = identities_claim(store, LEASE_S, &check.identity, err);
    if (result > 0 && run(&check, cancelled, err) < 0)
        result = -1;
    provider_close(&check.provider);
    identity_release(&check.identity);
    rights_release(&check.rights);
    cJSON_Delete(check.tokens);
    cJSON_Delete(check.claims);
    return result;
}
