#include "actors/model/platform.h"

#include <ctype.h>

static const struct platform *const platforms[] = {&bedrock_platform, &mantle_platform,
                                                   &vertex_platform, &azure_platform};

const struct platform *platform_of(const cJSON *model)
{
    static const struct platform direct = {.name = "direct"};
    for (size_t i = 0; i < COUNT(platforms); i++)
        if (streq(platforms[i]->name, json_string(model, "platform", "")))
            return platforms[i];
    return &direct;
}

void platform_adapt_body(cJSON *body, const cJSON *model)
{
    const struct platform *platform = platform_of(model);
    if (platform->adapt_body)
        platform->adapt_body(body, model);
}

bool model_speaks(const cJSON *model, const char *api)
{
    return streq(json_string(model, "api", ""), api);
}

void model_betas(const cJSON *model, struct list *betas)
{
    /* Unlike json_get, this ignores letter case, as header names do. */
    const char *given =
        cJSON_GetStringValue(cJSON_GetObjectItem(json_get(model, "headers"), "anthropic-beta"));
    while (given && *(given += strspn(given, ", \t"))) {
        char *name = xmemdup(given, strcspn(given, ", \t"));
        list_add_once(betas, name);
        given += strlen(name);
        free(name);
    }
}

void url_escape(struct buf *out, const char *text, const char *safe)
{
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        if (isalnum(*at) || strchr("-._~", *at) || strchr(safe, *at))
            buf_putc(out, *at);
        else
            buf_printf(out, "%%%02X", *at);
}

bool refusal_mentions(const struct refusal *refusal, const char *words)
{
    return strcasestr(refusal->type, words) || strcasestr(refusal->message, words);
}
