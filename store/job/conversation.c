#include "store/job/conversation.h"

#include "base/text.h"

#define ESTIMATED_IMAGE_BYTES 6000

bool part_is(const cJSON *part, const char *type)
{
    return streq(json_string(part, "type", NULL), type);
}

/* Providers refuse a text that has only white space, which for them includes Unicode's. */
bool text_is_blank(const char *text)
{
    static const char spaces[] = " \t\n\v\f\r\x1c\x1d\x1e\x1f\xc2\x85\u00a0\u1680\u2000\u2001"
                                 "\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
                                 "\u2028\u2029\u202f\u205f\u3000";
    for (size_t size; *text; text += size) {
        size = utf8_size(text, strnlen(text, 4));
        if (!size || !memmem(spaces, sizeof spaces - 1, text, size))
            return false;
    }
    return true;
}

bool part_is_shown(const cJSON *part)
{
    return part_is(part, "call") ||
           (part_is(part, "text") && !text_is_blank(json_string(part, "text", "")));
}

void conversation_release(struct conversation *conversation)
{
    for (size_t i = 0; i < conversation->count; i++)
        cJSON_Delete(conversation->entries[i]);
    free(conversation->entries);
    *conversation = (struct conversation){0};
}

size_t result_images_size(const cJSON *result)
{
    size_t size = 0;
    for (const cJSON *image = json_get(result, "image"); image; image = json_get(image, "next"))
        size += ESTIMATED_IMAGE_BYTES;
    return size;
}

bool result_exceeds(const cJSON *result, size_t max)
{
    return strlen(json_string(result, "text", "")) > max + 2 * sizeof DROPPED_OUTPUT;
}

static void shorten_result(cJSON *result, size_t max)
{
    struct buf text = {0};
    const char *old = json_string(result, "text", "");
    if (max < result_images_size(result)) {
        cJSON_DeleteItemFromObjectCaseSensitive(result, "image");
        json_set_string(result, "text", DROPPED_OUTPUT);
    } else if (result_exceeds(result, max)) {
        text_cap(&text, old, strlen(old), max);
        json_set_string(result, "text", max ? text.data : DROPPED_OUTPUT);
    }
    buf_release(&text);
}

void message_set_images(cJSON *message, const cJSON *images)
{
    const cJSON *image;
    cJSON *last = message;
    cJSON_ArrayForEach(image, images) {
        last = json_set(last, last == message ? "image" : "next", cJSON_CreateObject());
        json_set_string(last, "type", json_string(image, "media_type", ""));
        json_set_string(last, "label", json_string(image, "label", NULL));
        json_set_string(last, "data", json_string(image, "data", ""));
    }
}

bool conversation_entries_match(const cJSON *a, const cJSON *b)
{
    static const char *const keys[] = {"from", "text", "image", "parts", "entry"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        const cJSON *first = json_get(a, keys[i]), *second = json_get(b, keys[i]);
        if (first != second && !(first && second && json_equal(first, second)))
            return false;
    }
    return true;
}

bool entry_is_from_person(const cJSON *entry)
{
    return streq(json_string(entry, "from", ""), "person");
}

void conversation_summarize(struct conversation *conversation, size_t upto, const char *text)
{
    struct conversation fresh = {0};
    for (size_t i = 0; i < upto; i++) {
        if (entry_is_from_person(conversation->entries[i]))
            *PUSH(fresh.entries, fresh.count) = conversation->entries[i];
        else
            cJSON_Delete(conversation->entries[i]);
    }
    cJSON *summary = cJSON_CreateObject();
    *PUSH(fresh.entries, fresh.count) = summary;
    json_set_string(summary, "from", "harness");
    json_set_string(summary, "text", text);
    for (size_t i = upto; i < conversation->count; i++)
        *PUSH(fresh.entries, fresh.count) = conversation->entries[i];
    free(conversation->entries);
    *conversation = fresh;
}

void conversation_compact(struct conversation *conversation, const cJSON *event)
{
    size_t upto = MIN((size_t)json_count(event, "upto", 0), conversation->count);
    if (json_get(event, "summary")) {
        conversation_summarize(conversation, upto, json_string(event, "summary", ""));
        return;
    }
    for (size_t i = 0; i < upto; i++) {
        const cJSON *part;
        cJSON_ArrayForEach(part, json_get(conversation->entries[i], "parts"))
            shorten_result(json_get(part, "result"), (size_t)json_count(event, "most", 0));
    }
}
