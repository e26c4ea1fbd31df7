#include "actors/model/auth.h"

#include <time.h>

#include "base/hash.h"

static const struct auth *const auths[] = {&key_auth, &token_auth, &sigv4_auth};

const struct auth *auth_find(const cJSON *entry, const struct platform *platform)
{
    for (size_t i = 0; i < COUNT(auths); i++)
        if (json_get(entry, auths[i]->setting))
            return auths[i];
    return platform->aws_service ? &sigv4_auth : NULL;
}

double jwt_expiry(const char *token)
{
    const char *start = strchr(token, '.'), *end = start ? strchr(start + 1, '.') : NULL;
    if (!end)
        return 0;
    struct buf digits = {0}, text = {0};
    /* A token is in base64url without padding. Convert it to ordinary base64. */
    for (const char *at = start + 1; at < end; at++)
        if (*at == '-')
            buf_putc(&digits, '+');
        else
            buf_putc(&digits, *at == '_' ? '/' : *at);
    while (digits.size % 4)
        buf_putc(&digits, '=');
    bool decoded = base64_decode(&text, buf_text(&digits), digits.size);
    cJSON *claims = decoded ? json_parse(buf_text(&text), text.size) : NULL;
    double expires = (double)json_count(claims, "exp", 0);
    cJSON_Delete(claims);
    buf_release(&digits);
    buf_release(&text);
    return expires;
}

double parse_timestamp(const char *text)
{
    struct tm time = {0}, zone = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    if (!rest || !*rest)
        return 0;
    rest = strptime(rest + 1, "%H:%M:%S", &time);
    if (!rest)
        return 0;
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (*rest && !strptime(rest, "%z", &zone))
        return 0;
    return (double)(timegm(&time) - zone.tm_gmtoff);
}

int auth_copy_value(char **out, const char *value, struct error *err)
{
    if (!*value || strpbrk(value, "\r\n"))
        return error_set(err, ERR_USAGE, "Its source must give the secret and nothing else.",
                         "the secret %s", *value ? "has more than one line" : "is empty");
    *out = xstrdup(value);
    return 0;
}
