/* The body of a job's next request. It only ever grows, so its start stays byte for byte the same
 * and nothing is serialised twice. */
#pragma once
#include "base/json.h"
#include "config/model_family.h"
#include "store/job/conversation.h"

/* Providers sign or encrypt a model's reasoning. It is valid only for the account that made it,
 * and Claude's only after the very prompt, tools and messages that came before it. */
enum turn_origin { ORIGIN_FOREIGN, ORIGIN_SAME_ACCOUNT, ORIGIN_SAME_PREFIX };

struct request {
    const struct protocol *protocol;
    const cJSON *model; /* its entry in the config */
    const struct model_family *family;
    int64_t context;
    enum effort effort;
    unsigned toggled;  /* a bit for each enum optional_field that differs from its default */
    unsigned relevant; /* the same, for those that bear on this request */
    /* These three are sent, and the closing brackets. Jobs with one prompt share their head. */
    char *start;
    struct head *head;
    struct buf body; /* from the head's last byte to the end of the last message */
    size_t entries, head_size, image_bytes, images;
    size_t reasoning_bytes; /* of the body */
    bool has_new_images;    /* in the results of the last turn */
    bool after_result;      /* the last message is a tool's */
    bool has_unsent_images; /* of an earlier model, which took them */
    bool is_one_off;        /* no later request begins with it, so caching it would be a waste */
    uint64_t prefix;        /* a checksum of the head and of the body's first `summed` bytes */
    size_t summed;
    const char *cache_marker; /* a member for a content block, with its comma; or NULL */
    /* Where a cache marker fits: at the end of the previous request, and at the end of this one. */
    size_t marks[2];
};

/* `prompt` is {"system", "tools": [{"name", "description", "parameters"}], "cache_key",
 * "effort", "toggled", "once"}. Requests are begun and released on the loop's thread alone. */
void request_begin(struct request *request, const cJSON *model, const cJSON *prompt);
/* Adds the entries that are new. Each call in them has its result. */
void request_update(struct request *request, const struct conversation *conversation);
void request_add_message(struct request *request, const char *text);
/* Copies the finished body from `offset` on; gives the count. */
size_t request_read(const struct request *request, size_t offset, char *out, size_t room);
size_t request_size(const struct request *request);
/* The size with each image counted as the text that would cost the same. */
size_t request_weight(const struct request *request);
/* The size without images and reasoning, which a provider may not count as text. */
size_t request_text_size(const struct request *request);
/* The same in characters, with each run of one character counted once. It reads the whole body. */
size_t request_count_characters(const struct request *request);
/* The optional field of this request that a provider's error names, or FIELD_COUNT. `skipped` has
 * a bit for each that does not count. */
enum optional_field request_named_field(const struct request *request, const char *error,
                                        unsigned skipped);
bool request_caches_for_an_hour(const struct request *request);
/* Writes into the reply to this request where it came from. */
void request_stamp(const struct request *request, cJSON *reply);
void request_release(struct request *request);

/* For the protocols. Starts the next item of the list of messages. */
struct buf *request_item(struct request *request);
/* A name or an id with only the characters that every provider takes. */
void request_put_name(struct buf *out, const char *name);
/* The result's first image, if it has one and the model takes images. An image is {"type", "data",
 * "next"?}, where "next" is the result's following image. */
const cJSON *request_image(struct request *request, const cJSON *result);
/* Whether to send a field. */
bool request_wants(struct request *request, enum optional_field field, bool by_default);
/* For a protocol or model that is cached only where it is asked to be. */
void request_use_cache_markers(struct request *request);
/* Adds a text block. */
void request_put_text(struct buf *out, const char *text);
/* Adds the system prompt as a list of blocks, with its cache marker. */
void request_put_system(const struct request *request, struct buf *out, const cJSON *prompt);
/* Closes a list of blocks and its message. Its last block may get a cache marker. */
void request_end_blocks(struct request *request);
