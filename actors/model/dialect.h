/* A dialect is a provider's API format: how a conversation is written into a request, and how the
 * streamed reply is read. Each is one file in dialects/. */
#pragma once
#include "actors/model/reply.h"
#include "actors/model/request.h"

struct dialect {
    const char *name, *path;
    const char *key_header;     /* the text before the key, such as "x-api-key: " */
    const char *fixed_header;   /* a header that every request carries, or NULL */
    const char *messages_field; /* the body's field that holds the conversation */
    bool ends_with_done;        /* a "[DONE]" event is enough to complete a reply */
    /* Sets every field of the body except the conversation. */
    void (*write_head)(cJSON *body, struct request *request, const cJSON *prompt);
    /* Writes what comes before the first message in the conversation's list. May be NULL. */
    void (*write_opening)(struct request *request, const cJSON *prompt);
    /* Writes a user's message. `image` is the first of its images, or NULL. */
    void (*write_message)(struct request *request, const char *text, const cJSON *image);
    /* Writes one of the model's replies, and the results of its tool calls. */
    void (*write_turn)(struct request *request, const cJSON *turn, enum turn_origin origin);
    void (*read_event)(struct reply *reply, const cJSON *event);
};

extern const struct dialect anthropic_dialect, chat_dialect, responses_dialect;

/* A replay model gets the chat dialect. Its requests are never sent, but they need a size. */
const struct dialect *dialect_for(enum model_api api);
