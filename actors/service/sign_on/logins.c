#include "actors/service/sign_on/logins.h"

#include <ctype.h>

#include "actors/service/internal.h"
#include "base/clock.h"
#include "base/file.h"
#include "config/oidc.h"
#include "store/pending_sign_ins.h"

#define DAY_S 86400
#define CODE_SIZE 8

/* Sixteen consonants, so that no code is a word, and none of its letters looks like a digit. */
static void make_code(char code[CODE_SIZE + 1])
{
    static const char digits[] = "0123456789abcdef", letters[] = "CDFGHJKLMNPRTVWX";
    random_hex(code, CODE_SIZE);
    for (char *at = code; *at; at++)
        *at = letters[strchr(digits, *at) - digits];
}

static char *make_label(const char *machine)
{
    struct buf label = {0};
    buf_puts(&label, *machine ? "reins login on " : "reins login");
    for (const uint8_t *at = (const uint8_t *)machine; *at; at++)
        buf_putc(&label, isalnum(*at) || strchr("._-", *at) ? *at : '?');
    buf_resize(&label, MIN(label.size, MAX_TOKEN_LABEL));
    return buf_detach(&label);
}

int logins_start(struct service_call *call, const struct origin *origin, struct error *err)
{
    struct oidc_config oidc;
    char code[CODE_SIZE + 1], secret[65];
    make_code(code);
    random_hex(secret, sizeof secret - 1);
    oidc_config_read(&oidc, call->config);
    char *label = make_label(json_string(call->params, "machine", ""));
    char *shown = xformat("%.4s-%s", code, code + 4), *page = oidc_redirect_uri(&oidc);
    int result = pending_add_login(call->store, secret, code, label, origin, err);
    call->reply = cJSON_CreateObject();
    json_set_string(call->reply, "code", shown);
    json_set_string(call->reply, "secret", secret);
    json_set_string(call->reply, "page", page);
    json_set_number(call->reply, "expires_in", PENDING_SIGN_IN_S);
    free(page);
    free(shown);
    free(label);
    return result;
}

int logins_collect(struct service_call *call, struct error *err)
{
    call->reply = cJSON_CreateObject();
    int result = pending_collect_login(call->store, json_string(call->params, "secret", ""),
                                       call->reply, err);
    json_set_bool(call->reply, "waiting", result == 0);
    return result < 0 ? -1 : 0;
}

/* People type a code in either case, with or without its hyphen. */
static char *typed_code(const struct service_call *call)
{
    struct buf code = {0};
    for (const char *at = json_string(call->params, "code", ""); *at; at++)
        if (isalnum((uint8_t)*at))
            buf_putc(&code, toupper((uint8_t)*at));
    return buf_detach(&code);
}

/* As with any token that a person makes, it does not outlast the one that they use. */
static double token_expiry(const struct service_call *call)
{
    struct oidc_config oidc;
    oidc_config_read(&oidc, call->config);
    double expires = clock_wall() + oidc.token_days * DAY_S;
    return call->caller.admin ? expires : MIN(expires, call->caller.token_ceiling);
}

int op_find_login(struct service_call *call, struct error *err)
{
    char *code = typed_code(call);
    int result = pending_describe_login(call->store, code, call->reply, err);
    json_set_number(call->reply, "token_expires", token_expiry(call));
    free(code);
    return result;
}

int op_decide_login(struct service_call *call, struct error *err)
{
    bool confirms = json_bool(call->params, "confirm", false);
    char *code = typed_code(call);
    int result = pending_decide_login(call->store, code, &call->caller,
                                      confirms ? token_expiry(call) : 0, err);
    json_set_bool(call->reply, "confirmed", confirms);
    free(code);
    return result;
}
