/* What the model has been told and has said, in a form that is the same for every provider.
 *
 * A conversation is a list of entries. A message is {"from", "text", "image"}. A turn is {"model",
 * "parts"}, where a part is {"type": "text" | "reasoning", "text"} or {"type": "call", "id",
 * "name", "arguments", "result": {"text", "error", "image"}}. A part's "extra" is sent back to the
 * provider only if the turn's "entry" and "binding" show that it is still valid. An image is
 * {"type", "data", "label", "next"}, where "label" is text to put before it and "next" is the
 * following image. */
#pragma once
#include "base/json.h"

#define DROPPED_OUTPUT "[This output was dropped to save room. Call again if you need it.]"

/* The limits on the image files that a person gives with one message. In base64, they fit the
 * body of a request to a server. */
#define MAX_MESSAGE_IMAGES 20
#define MAX_MESSAGE_IMAGE_BYTES (12 * MIB)

/* Request fields that some servers require and others refuse. The model's family gives the default.
 * When a refusal names a field, the job flips its bit in the prompt's "toggled". The bits are
 * stored in job logs, so the order must not change. */
enum optional_field {
    FIELD_TTL,
    FIELD_CACHE_CONTROL,
    FIELD_DISPLAY,
    FIELD_SUMMARY,
    FIELD_REASONING_CONTENT,
    FIELD_THOUGHT_SIGNATURE,
    FIELD_COUNT,
};

struct conversation {
    cJSON **entries;
    size_t count;
};

void conversation_release(struct conversation *conversation);
/* Replaces the entries before `upto` with `text`, but keeps the messages that a person wrote. */
void conversation_summarize(struct conversation *conversation, size_t upto, const char *text);
/* Applies the data of a "compact" event. */
void conversation_compact(struct conversation *conversation, const cJSON *event);

/* `images` is as in a "start", "steer" or "message" event: [{"media_type", "name", "label",
 * "data"}], with one item for each tile. It may be NULL. */
void message_set_images(cJSON *message, const cJSON *images);
/* Whether the model gets the same from both entries. */
bool conversation_entries_match(const cJSON *a, const cJSON *b);
bool entry_is_from_person(const cJSON *entry);
bool part_is(const cJSON *part, const char *type);
/* Whether a part is a call, or text that is not blank. */
bool part_is_shown(const cJSON *part);
bool text_is_blank(const char *text);
/* The size of the text that would cost as much as the images of a result or a message. */
size_t result_images_size(const cJSON *result);
/* Whether compacting to `max` bytes would shorten the result's text. */
bool result_exceeds(const cJSON *result, size_t max);
