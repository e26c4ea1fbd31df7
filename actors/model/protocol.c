#include "actors/model/protocol.h"

static const struct protocol *const protocols[] = {&anthropic_protocol, &chat_protocol,
                                                   &responses_protocol};

const struct protocol *protocol_for(const char *api)
{
    for (size_t i = 0; i < COUNT(protocols); i++)
        if (streq(protocols[i]->name, api))
            return protocols[i];
    return &chat_protocol;
}

int64_t model_context(const cJSON *model)
{
    return json_count(model, "context", model_family(json_string(model, "model", ""))->context);
}

int64_t model_max_output(const struct request *request)
{
    const cJSON *model = request->model;
    int64_t usual = request->family->max_output ? request->family->max_output : 16000;
    /* Thinking counts as output. */
    if (request->family->max_output &&
        (request->effort == EFFORT_XHIGH || request->effort == EFFORT_MAX))
        usual *= 2;
    return json_count(model, "max_output",
                      json_count(model, "thinking", 0) + MIN(request->context / 4, usual));
}

const char *model_effort(const struct request *request)
{
    return request->effort == EFFORT_OFF ? "none" : effort_name(request->effort);
}
