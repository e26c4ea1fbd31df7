/* Everybody manages their own tokens. An admin also manages other users', by naming a "user". */
#include "actors/service/admin/tokens.h"

#include "actors/service/internal.h"
#include "base/clock.h"
#include "base/text.h"

#define DAY_S 86400

/* Returns the user whose tokens the call is about, or NULL. */
static const char *find_holder(const struct service_call *call, struct error *err)
{
    const char *user = json_string(call->params, "user", call->caller.user);
    if (!user) {
        error_fill(err, ERR_USAGE, "Name a user with --user, or a server with --server.",
                   "the operator has no tokens");
    } else if (!call_is_admin(call) && !streq(user, call->caller.user)) {
        error_fill(err, ERR_DENIED, NULL, "only an admin can manage another user's tokens");
        return NULL;
    }
    return user;
}

static int check_label(const char *label, struct error *err)
{
    bool is_valid = utf8_valid(label, strlen(label)) && utf8_length(label) <= MAX_TOKEN_LABEL;
    for (const char *at = label; *at; at++)
        is_valid &= (unsigned char)*at >= ' ' && *at != '\x7f';
    if (is_valid)
        return 0;
    return error_set(err, ERR_USAGE, NULL, "a label is one line of at most %d characters",
                     MAX_TOKEN_LABEL);
}

/* Otherwise a token could renew itself for ever, whatever lifetime an admin had given it. */
static int apply_ceiling(const struct service_call *call, struct new_token *token,
                         struct error *err)
{
    double ceiling = call->caller.token_ceiling;
    if (call_is_admin(call) || token->expires <= ceiling)
        return 0;
    token->expires = ceiling;
    if (!json_get(call->params, "days"))
        return 0;
    return error_set(err, ERR_DENIED, "Ask for fewer days, or ask an admin for the token.",
                     "a token of yours can last for at most %.2f more days",
                     (double)(int64_t)((ceiling - clock_wall()) * 100 / DAY_S) / 100);
}

int call_read_new_token(const struct service_call *call, struct new_token *token, struct error *err)
{
    double days = json_number(call->params, "days", DEFAULT_TOKEN_DAYS);
    if (days <= 0 || days > MAX_TOKEN_DAYS)
        return error_set(err, ERR_USAGE, NULL, "days must be above 0, and at most %d",
                         MAX_TOKEN_DAYS);
    token->expires = clock_wall() + days * DAY_S;
    token->label = param_text(call, "label");
    token->made_with = call_is_operator(call) ? NULL : call->caller.token_id;
    token->is_capped = !call_is_operator(call);
    return check_label(or_empty(token->label), err) < 0 ? -1 : apply_ceiling(call, token, err);
}

int op_add_token(struct service_call *call, struct error *err)
{
    struct new_token token = {.user = find_holder(call, err)};
    if (!token.user || call_read_new_token(call, &token, err) < 0)
        return -1;
    call->created = true;
    return tokens_add(call->store, call->caller.user, &token, call->reply, err);
}

static void mark_current(cJSON *tokens, const struct caller *caller)
{
    cJSON *token;
    cJSON_ArrayForEach(token, tokens) {
        if (!streq(json_string(token, "id", ""), caller->token_id) ||
            !streq(json_string(token, "user", ""), or_empty(caller->user)))
            continue;
        json_set_bool(token, "current", true);
        json_set_number(token, "used", clock_wall());
    }
}

int op_list_tokens(struct service_call *call, struct error *err)
{
    bool all = call_is_operator(call) && !param_text(call, "user");
    if (param_flag(call, "all", &all, err) < 0)
        return -1;
    if (all && !call_is_admin(call))
        return error_set(err, ERR_DENIED, NULL, "only an admin can list everybody's tokens");
    const char *user = all ? NULL : find_holder(call, err);
    cJSON *tokens = json_set(call->reply, "tokens", cJSON_CreateArray());
    if ((!all && !user) || tokens_list(call->store, user, tokens, err) < 0)
        return -1;
    mark_current(tokens, &call->caller);
    json_set(call->reply, "latest_expiry",
             call_is_admin(call) ? NULL : cJSON_CreateNumber(call->caller.token_ceiling));
    return 0;
}

int op_revoke_token(struct service_call *call, struct error *err)
{
    const char *user = find_holder(call, err);
    const char *id = user ? param_required(call, "token", err) : NULL;
    if (!id)
        return -1;
    if (streq(id, "current") && !call_is_operator(call))
        id = call->caller.token_id;
    json_set_string(call->reply, "user", user);
    json_set_string(call->reply, "revoked", id);
    return tokens_revoke(call->store, call->caller.user, user, streq(id, "all") ? NULL : id, err);
}
