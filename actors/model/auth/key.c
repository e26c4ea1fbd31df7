/* Authentication with an API key, sent in the header that the dialect or the platform names. */
#include "actors/model/auth.h"

static int parse(struct credential *credential, const char *text, struct error *err)
{
    credential->expires = jwt_expiry(text);
    return auth_copy_value(&credential->secret, text, err);
}

static void apply(const struct credential *credential, struct outgoing *outgoing)
{
    const struct hosting *hosting = outgoing->hosting;
    for (size_t i = 0; i < COUNT(hosting->key_headers) && hosting->key_headers[i]; i++)
        list_take(&outgoing->headers, xformat("%s%s", hosting->key_headers[i], credential->secret));
}

const struct auth key_auth = {.setting = "key", .parse = parse, .apply = apply};
