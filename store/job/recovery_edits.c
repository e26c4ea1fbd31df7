#include "store/job/recovery_edits.h"

#include "base/text.h"

#define REFUSED "the provider refused the request that had it."

/* Returns the last turn that the model did not refuse, or NULL. */
static const cJSON *last_accepted_turn(const struct conversation *conversation)
{
    for (size_t i = conversation->count; i--;) {
        const cJSON *entry = conversation->entries[i];
        if (json_get(entry, "parts") && !json_bool(entry, "refused", false))
            return entry;
    }
    return NULL;
}

/* A one-line message from reins is only its own words, so it cannot contain output. */
static bool is_new_output(const cJSON *entry)
{
    return json_get(entry, "new") && !entry_is_from_person(entry) &&
           strchr(json_string(entry, "text", ""), '\n');
}

bool conversation_has_new_output(const struct conversation *conversation)
{
    const cJSON *turn = last_accepted_turn(conversation), *part;
    bool found = false;
    cJSON_ArrayForEach(part, json_get(turn, "parts"))
        found |= json_get(part, "result") != NULL;
    for (size_t i = 0; turn && i < conversation->count; i++)
        found |= is_new_output(conversation->entries[i]);
    return found;
}

/* The first entry is the task, which is never removed. */
static bool was_refused(const struct conversation *conversation, size_t at, int times)
{
    const cJSON *entry = conversation->entries[at];
    return at && entry_is_from_person(entry) && json_get(entry, "new") &&
           json_count(entry, "refused", 0) >= times;
}

size_t conversation_refused_bytes(const struct conversation *conversation, int times)
{
    size_t bytes = 0;
    for (size_t i = 0; i < conversation->count; i++)
        if (was_refused(conversation, i, times))
            bytes += strlen(json_string(conversation->entries[i], "text", "")) + 1;
    return bytes;
}

static void remove_images(cJSON *result, const char *why)
{
    if (!json_get(result, "image"))
        return;
    char *text = xformat("%s\n[The image was removed, so you cannot see it: %s]",
                         json_string(result, "text", ""), why);
    cJSON_DeleteItemFromObjectCaseSensitive(result, "image");
    json_set_string(result, "text", text);
    free(text);
}

void remove_new_images(struct conversation *conversation)
{
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(last_accepted_turn(conversation), "parts"))
        remove_images(json_get(part, "result"), REFUSED);
    for (size_t i = 0; i < conversation->count; i++)
        if (json_get(conversation->entries[i], "new"))
            remove_images(conversation->entries[i], REFUSED);
}

struct image_limit {
    size_t max_count, max_bytes, count, bytes;
    const char *why;
};

/* `holder` is a result or a message. The newest that has images may use twice the limit, so that
 * the images which a person has just sent are not removed unseen. */
static void limit_images(cJSON *holder, struct image_limit *limit)
{
    size_t factor = limit->count ? 1 : 2;
    for (cJSON *image = json_get(holder, "image"); image; image = json_get(image, "next")) {
        limit->count++;
        limit->bytes += strlen(json_string(image, "data", ""));
    }
    if (limit->count > factor * limit->max_count || limit->bytes > factor * limit->max_bytes)
        remove_images(holder, limit->why);
}

void remove_old_images(struct conversation *conversation, size_t max_count, size_t max_bytes,
                       const char *why)
{
    struct image_limit limit = {.max_count = max_count, .max_bytes = max_bytes, .why = why};
    for (size_t i = conversation->count; i--;) {
        const cJSON *part;
        limit_images(conversation->entries[i], &limit);
        cJSON_ArrayForEach(part, json_get(conversation->entries[i], "parts"))
            limit_images(json_get(part, "result"), &limit);
    }
}

void remove_reasoning(struct conversation *conversation)
{
    /* No model in the config has an empty name, so each turn now looks like another account's, and
     * its reasoning is not sent. */
    for (size_t i = 0; i < conversation->count; i++)
        if (json_get(conversation->entries[i], "parts"))
            json_set_string(conversation->entries[i], "entry", "");
    cJSON *note = cJSON_CreateObject();
    *PUSH(conversation->entries, conversation->count) = note;
    json_set_string(note, "from", "harness");
    json_set_string(note, "text",
                    "The provider refused the last request, so your earlier reasoning was removed "
                    "from this conversation. Your replies, calls and their results remain.");
}

static void replace_result(cJSON *result, const char *note)
{
    const char *last = strrchr(json_string(result, "text", ""), '\n');
    char *text = xformat("%s%.40s", note, last && starts_with(last, "\n[exit status") ? last : "");
    cJSON_DeleteItemFromObjectCaseSensitive(result, "image");
    json_set_string(result, "text", text);
    free(text);
}

/* Keeps the message's first line, which says what it is about, such as a failed check. */
static void replace_quoted(cJSON *message, const char *note)
{
    const char *old = json_string(message, "text", "");
    char *text = xformat("%.*s\n%s", (int)utf8_floor(old, MIN(strcspn(old, "\n"), 300)), old, note);
    json_set_string(message, "text", text);
    free(text);
}

void remove_new_output(struct conversation *conversation, const char *note)
{
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(last_accepted_turn(conversation), "parts"))
        if (json_get(part, "result"))
            replace_result(json_get(part, "result"), note);
    for (size_t i = 0; i < conversation->count; i++)
        if (is_new_output(conversation->entries[i]))
            replace_quoted(conversation->entries[i], note);
}

void remove_newest_turn(struct conversation *conversation, const char *note)
{
    const cJSON *accepted = last_accepted_turn(conversation);
    bool is_past = !accepted;
    for (size_t i = 0; i < conversation->count; i++) {
        cJSON **entry = &conversation->entries[i];
        is_past |= *entry == accepted;
        if (!is_past || !json_get(*entry, "parts"))
            continue;
        cJSON_Delete(*entry);
        *entry = cJSON_CreateObject();
        json_set_string(*entry, "from", "harness");
        json_set_string(*entry, "text", note);
    }
}

static void remove_message(cJSON *message)
{
    cJSON_DeleteItemFromObjectCaseSensitive(message, "image");
    json_set_string(message, "text",
                    "[A message from the user was removed here, because the provider refused the "
                    "requests that had it.]");
}

void remove_refused_messages(struct conversation *conversation, int times)
{
    for (size_t i = 0; i < conversation->count; i++)
        if (was_refused(conversation, i, times))
            remove_message(conversation->entries[i]);
}

void remove_earlier_messages(struct conversation *conversation)
{
    for (size_t i = 1; i < conversation->count; i++) {
        cJSON *entry = conversation->entries[i];
        if (entry_is_from_person(entry) && (!json_get(entry, "new") || json_get(entry, "refused")))
            remove_message(entry);
    }
}
