/* An admin links a user who has only tokens to an account at the provider, or undoes a link. */
#include "actors/service/internal.h"
#include "base/clock.h"
#include "base/text.h"
#include "config/oidc.h"
#include "store/identities.h"

int op_link_user(struct service_call *call, struct error *err)
{
    const char *user = json_string(call->params, "name", "");
    const char *subject = json_string(call->params, "subject", "");
    struct oidc_config oidc;
    if (!oidc_config_read(&oidc, call->config))
        return error_set(err, ERR_USAGE, "Add it, or name the server's config with --config.",
                         "the config has no server.oidc");
    if (!*subject || strlen(subject) > MAX_SUBJECT || !utf8_valid(subject, strlen(subject)))
        return error_set(err, ERR_USAGE, NULL, "a subject is text of 1 to %d bytes", MAX_SUBJECT);
    struct identity identity = {.user = xstrdup(user),
                                .issuer = oidc_stored_issuer(&oidc),
                                .subject = xstrdup(subject),
                                .due = clock_wall() + oidc.recheck_s};
    int result = identities_link(call->store, call->caller.user, &identity,
                                 json_bool(call->params, "move", false), err);
    json_set_string(call->reply, "user", user);
    json_set_string(call->reply, "issuer", identity.issuer);
    json_set_string(call->reply, "subject", subject);
    json_set_number(call->reply, "sign_in_by", clock_wall() + oidc.grace_s);
    identity_release(&identity);
    return result;
}

int op_unlink_user(struct service_call *call, struct error *err)
{
    const char *user = json_string(call->params, "name", "");
    json_set_string(call->reply, "user", user);
    return identities_unlink(call->store, call->caller.user, user, err);
}
