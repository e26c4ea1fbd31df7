#include "actors/model/platform.h"

static const struct platform *const platforms[] = {&bedrock_platform, &mantle_platform,
                                                   &vertex_platform, &azure_platform};

const struct platform *platform_find(const char *name)
{
    static const struct platform direct = {.name = "direct"};
    for (size_t i = 0; i < COUNT(platforms); i++)
        if (streq(platforms[i]->name, name))
            return platforms[i];
    return &direct;
}

void platform_adapt_body(cJSON *body, const struct model_config *model)
{
    if (model->platform->adapt_body)
        model->platform->adapt_body(body, model);
}

bool refusal_mentions(const struct refusal *refusal, const char *words)
{
    return strcasestr(refusal->type, words) || strcasestr(refusal->message, words);
}
