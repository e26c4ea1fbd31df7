#include "actors/model/dialect.h"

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
