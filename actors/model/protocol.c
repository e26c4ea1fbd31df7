#include "actors/model/protocol.h"

static const struct protocol *const protocols[] = {&anthropic_protocol, &chat_protocol,
                                                   &responses_protocol};

const struct protocol *protocol_for(const char *api)
{
    for (size_t i = 0; i < COUNT(protocols); i++)
        if (same(protocols[i]->name, api))
            return protocols[i];
    return &chat_protocol;
}

int64_t model_context(const cJSON *model)
{
    return json_count(model, "context", 128000);
}

int64_t model_max_output(const cJSON *model)
{
    int64_t quarter = model_context(model) / 4;
    return json_count(model, "max_output", json_count(model, "thinking", 0) + MIN(quarter, 16000));
}

const char *model_effort(const cJSON *model)
{
    const char *thinking = json_string(model, "thinking", "adaptive");
    return same(thinking, "adaptive") ? NULL : same(thinking, "off") ? "none" : thinking;
}
