/* The JSON body of a job's next model request. It is only ever appended to, so its start stays the
 * same for the provider's cache, and nothing is serialised twice. */
#pragma once
#include "actors/model/model_config.h"
#include "actors/model/packed_text.h"
#include "store/job/conversation.h"

/* Where an earlier turn came from, which decides whether its reasoning can be sent back. Providers
 * sign or encrypt reasoning. It is valid only for the account that produced it, and Claude's is
 * valid only after exactly the same prompt, tools and messages. */
enum turn_origin { ORIGIN_FOREIGN, ORIGIN_SAME_ACCOUNT, ORIGIN_SAME_PREFIX };

struct request {
    const struct dialect *dialect;
    struct model_config model;
    const struct model_family *family;
    int64_t context; /* the context window, in tokens */
    enum effort effort;
    unsigned toggled;  /* a bit for each enum optional_field that differs from its default */
    unsigned relevant; /* a bit for each optional field that applies to this request */
    /* What is sent is `start`, `head`, `packed`, `body` and the closing brackets. The head holds
     * the settings, tools and system prompt, and jobs with the same prompt share it. */
    char *start;
    struct head *head;
    struct packed_text packed; /* what request_pack has taken from the start of `body` */
    struct buf body; /* from the head's last byte, or from `packed`, to the last message's end */
    size_t entries;  /* how many of the conversation's entries have been written */
    size_t head_size, image_bytes, images;
    size_t reasoning_bytes; /* how much of the body is reasoning */
    bool has_new_images;    /* there are images after the last reply */
    bool after_result;      /* the last message is a tool result */
    bool has_unsent_images; /* the conversation has images that this model does not accept */
    bool is_one_off;        /* no later request extends this one, so caching it would be a waste */
    uint64_t prefix_checksum; /* of all that comes before the offset `checksummed` in `body` */
    size_t checksummed;
    /* The JSON member to add to a content block, with its comma; or NULL. */
    const char *cache_marker;
    /* The offsets in `body` for cache markers: the end of the previous request, and of this one. */
    size_t marks[2];
};

/* `entry` is the model's entry in the config. `prompt` is {"system", "tools": [{"name",
 * "description", "parameters"}], "cache_key", "effort", "toggled", "once"}. Requests may only be
 * begun and released on the event loop's thread. */
void request_begin(struct request *request, const cJSON *entry, const cJSON *prompt);
/* Appends the conversation's new entries. Every tool call in them must have its result. */
void request_update(struct request *request, const struct conversation *conversation);
void request_add_message(struct request *request, const char *text);
/* Copies the finished body from `offset` on. Returns the number of bytes copied. */
size_t request_read(const struct request *request, size_t offset, char *out, size_t capacity);
/* Compresses some of the earlier turns to save memory, in about a millisecond. What is sent stays
 * the same. Returns true if another call would compress more. */
bool request_pack(struct request *request);
size_t request_size(const struct request *request);
/* Returns the size with each image counted as an amount of text that would cost the same. */
size_t request_estimated_size(const struct request *request);
/* Returns the size without images and reasoning, which a provider may not count as text. */
size_t request_text_size(const struct request *request);
/* Like request_text_size, but in characters, and a run of the same character counts once. It reads
 * the whole body. */
size_t request_count_characters(const struct request *request);
/* Returns the optional field of this request that a provider's error mentions, or FIELD_COUNT.
 * `skipped` has a bit for each field to ignore. */
enum optional_field request_named_field(const struct request *request, const char *error,
                                        unsigned skipped);
/* Returns the limit on the reply, in tokens. */
int64_t request_max_output(const struct request *request);
/* Returns the reasoning effort as OpenAI's dialects spell it, or NULL for the provider's
 * default. */
const char *request_openai_effort(const struct request *request);
bool request_caches_for_an_hour(const struct request *request);
/* Records in `reply` which model and which request it came from, to decide its turn_origin
 * later. */
void request_stamp(const struct request *request, cJSON *reply);
void request_release(struct request *request);

/* Helpers for the files in dialects/. */

/* Starts the next item of the open JSON array, and returns the buffer to write it to. */
struct buf *request_item(struct request *request);
/* Returns how many bytes have been written since the head, whether packed or not. */
size_t request_body_size(const struct request *request);
/* Writes a name or an id as a JSON string, with only the characters that every provider accepts. */
void request_put_name(struct buf *out, const char *name);
/* Returns the first image of a result or a message, or NULL if it has none or the model does not
 * accept images. */
const cJSON *request_image(struct request *request, const cJSON *result);
/* Writes a message's images and their labels as blocks, each followed by a comma. */
void request_put_images(struct request *request, const cJSON *image,
                        void (*put_text)(struct buf *out, const char *text),
                        void (*put_image)(struct buf *out, const cJSON *image));
/* Returns true if an optional field should be sent, and records that it applies to this request. */
bool request_wants(struct request *request, enum optional_field field, bool by_default);
/* Turns on cache markers, for a model that only caches what is marked. */
void request_use_cache_markers(struct request *request);
/* Writes a text block. */
void request_put_text(struct buf *out, const char *text);
/* Writes the system prompt as a list of blocks, with its cache marker. */
void request_put_system(const struct request *request, struct buf *out, const cJSON *prompt);
/* Closes a list of blocks and its message. Its last block may get a cache marker. */
void request_end_blocks(struct request *request);
