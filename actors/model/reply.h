/* A model's reply while it streams in. Each protocol's reader fills it. */
#pragma once
#include "actors/model/framing.h"
#include "store/job/usage.h"

#define MAX_REPLY_PARTS 1024

enum part_kind { PART_TEXT, PART_CALL, PART_REASONING, PART_OTHER };

struct part {
    enum part_kind kind;
    int64_t index;   /* the provider's */
    struct buf text; /* of a call: its arguments */
    char *id, *name;
    cJSON *extra; /* what must go back to the provider with it */
};

struct protocol;

struct reply {
    const struct protocol *protocol;
    struct decoder decoder;
    struct part *parts;
    size_t count;
    char *stop;
    char *explanation; /* the provider's, of a refusal */
    struct usage usage;
    int64_t uncounted; /* tokens that are billed as output, beyond the reported count */
    bool has_usage;
    bool whole;        /* the provider has said that this is all */
    bool closed;       /* and nothing more is to come, not even the usage */
    bool cut, refused; /* by the limit on output; by the provider's policy */
    bool garbled;
    bool is_thinking; /* which a provider may do for long with nothing to show */
    cJSON *error;     /* an error inside the stream: the reply does not count */
    size_t progress;  /* grows with real content, and not with pings */
    struct buf fresh; /* visible text, for whoever shows it */
    struct buf fresh_thinking;
};

void reply_feed(struct reply *reply, const char *bytes, size_t size);
void reply_flush(struct reply *reply);
/* The reply in the conversation's form. */
cJSON *reply_to_json(const struct reply *reply);
/* The size of all that the model wrote. */
size_t reply_size(const struct reply *reply);
void reply_release(struct reply *reply);

/* For the readers. A part's address holds until the next is added. */
struct part *reply_add(struct reply *reply, enum part_kind kind, int64_t index);
/* The last part with this index, or NULL. */
struct part *reply_find(struct reply *reply, int64_t index);
/* NULL adds nothing. */
void reply_append(struct reply *reply, struct part *part, const char *text);
void reply_fail(struct reply *reply, const cJSON *event);
/* Adds `more` to the string under `key`. */
void reply_extend(struct reply *reply, cJSON *object, const char *key, const char *more);
