/* A model's reply while it streams in. The dialect's read_event function fills it. */
#pragma once
#include "actors/model/framing.h"
#include "store/job/usage.h"

#define MAX_REPLY_PARTS 1024

enum part_kind { PART_TEXT, PART_CALL, PART_REASONING, PART_OTHER };

struct part {
    enum part_kind kind;
    int64_t index;   /* the provider's number for this part */
    struct buf text; /* for a tool call, its arguments */
    char *id, *name;
    cJSON *extra; /* data that must be sent back to the provider with this part */
};

struct dialect;

struct reply {
    const struct dialect *dialect;
    struct decoder decoder;
    struct part *parts;
    size_t count;
    char *stop;        /* the provider's stop reason */
    char *explanation; /* the provider's reason for a refusal */
    struct usage usage;
    int64_t uncounted; /* tokens that are billed as output, beyond the reported count */
    bool has_usage;
    bool complete;           /* the provider has said that the content is complete */
    bool closed;             /* nothing more will come, not even the usage */
    bool cut;                /* the reply hit the output limit */
    bool refused;            /* the provider's content policy stopped the reply */
    bool malformed;          /* an event could not be understood */
    bool is_thinking;        /* the model is reasoning, so a long silence is normal */
    cJSON *error;            /* an error inside the stream, which makes the reply invalid */
    size_t progress;         /* increases when content arrives, but not for pings */
    struct buf new_text;     /* text that has not yet been passed on for display */
    struct buf new_thinking; /* the same for reasoning */
};

void reply_feed(struct reply *reply, const char *bytes, size_t size);
void reply_flush(struct reply *reply);
/* Returns the reply as a turn of the conversation. */
cJSON *reply_to_json(const struct reply *reply);
/* Returns the number of bytes that the model wrote. */
size_t reply_size(const struct reply *reply);
void reply_release(struct reply *reply);

/* Helpers for the files in dialects/. */

/* Adds a part. The returned pointer is valid until the next part is added. */
struct part *reply_add(struct reply *reply, enum part_kind kind, int64_t index);
/* Returns the last part with this index, or NULL. */
struct part *reply_find(struct reply *reply, int64_t index);
/* Does nothing if `part` or `text` is NULL. */
void reply_append(struct reply *reply, struct part *part, const char *text);
/* Records an error event. Only the first one is kept. */
void reply_fail(struct reply *reply, const cJSON *event);
/* Appends `more` to the string under `key` in `object`. Does nothing if either is NULL. */
void reply_extend(struct reply *reply, cJSON *object, const char *key, const char *more);
