/* Authentication with a bearer token. Its source prints either the token alone, or JSON in the
 * format of an OAuth server or of `az`. */
#include "actors/model/auth.h"
#include "base/clock.h"

/* Microsoft's services write some numbers as strings. */
static double number_of(const cJSON *object, const char *key)
{
    return json_number(object, key, strtod(json_string(object, key, ""), NULL));
}

static int parse_json(struct credential *credential, const char *text, struct error *err)
{
    cJSON *object = json_parse_text(text);
    const char *token =
        json_string(object, "access_token", json_string(object, "accessToken", NULL));
    int result = -1;
    if (token)
        result = auth_copy_value(&credential->secret, token, err);
    else
        error_fill(err, ERR_USAGE, "Give the token alone, or JSON with \"access_token\".",
                   "the token's source gave JSON with no access token");
    credential->expires = number_of(object, "expires_on");
    if (!credential->expires && number_of(object, "expires_in") > 0)
        credential->expires = clock_wall() + number_of(object, "expires_in");
    cJSON_Delete(object);
    return result;
}

static int parse(struct credential *credential, const char *text, struct error *err)
{
    int result = *text == '{' ? parse_json(credential, text, err)
                              : auth_copy_value(&credential->secret, text, err);
    if (result == 0 && jwt_expiry(credential->secret))
        credential->expires = jwt_expiry(credential->secret);
    return result;
}

static void apply(const struct credential *credential, struct outgoing *outgoing)
{
    list_take(&outgoing->headers, xformat("Authorization: Bearer %s", credential->secret));
}

const struct auth token_auth = {.setting = "token", .parse = parse, .apply = apply};
