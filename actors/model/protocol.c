#include "actors/model/protocol.h"

const struct dialect *dialect_for(enum model_api api)
{
    switch (api) {
    case MODEL_API_ANTHROPIC:
        return &anthropic_dialect;
    case MODEL_API_RESPONSES:
        return &responses_dialect;
    case MODEL_API_CHAT:
    case MODEL_API_REPLAY:
        break;
    }
    return &chat_dialect;
}

int64_t model_max_output(const struct request *request)
{
    if (request->model.max_output)
        return request->model.max_output;
    int64_t usual = request->family->max_output ? request->family->max_output : 16000;
    /* Thinking counts as output, so the highest efforts need more. */
    if (request->family->max_output &&
        (request->effort == EFFORT_XHIGH || request->effort == EFFORT_MAX))
        usual *= 2;
    return request->model.thinking_budget + MIN(request->context / 4, usual);
}

const char *model_effort(const struct request *request)
{
    return request->effort == EFFORT_OFF ? "none" : effort_name(request->effort);
}
