#include "actors/job/trace/content.h"

#include "base/text.h"
#include "config/secret_cache.h"

#define MAX_TEXT (16 * KIB)
/* Once the texts of one attribute have this much together, each further one gets MIN_TEXT. */
#define MAX_ATTRIBUTE (64 * KIB)
#define MIN_TEXT 200

struct messages {
    cJSON *all;
    size_t bytes;
};

static cJSON *clean_text(const char *text, size_t max)
{
    struct buf capped = {0};
    char *copy = xstrdup(text);
    size_t size = strlen(copy);
    secrets_redact(copy, size);
    text_cap(&capped, copy, size, max);
    cJSON *string = cJSON_CreateString(buf_text(&capped));
    buf_release(&capped);
    free(copy);
    return string;
}

void content_set_text(struct span *span, const char *key, const char *text)
{
    if (text)
        json_set(json_get(span_content(span), "attributes"), key, clean_text(text, MAX_TEXT));
}

void content_set_message(struct span *span, const char *text)
{
    if (text)
        json_set(span_content(span), "message", clean_text(text, KIB));
}

/* Attributes cannot be structured for every collector, so the conventions allow JSON text. */
static void set_json(struct span *span, const char *key, cJSON *value)
{
    char *text = json_text(value);
    json_set_string(json_get(span_content(span), "attributes"), key, text);
    cJSON_Delete(value);
    free(text);
}

/* Returns its parts. */
static cJSON *add_message(struct messages *messages, const char *role, const char *finish_reason)
{
    cJSON *message = json_push(messages->all);
    json_set_string(message, "role", role);
    if (finish_reason)
        json_set_string(message, "finish_reason", finish_reason);
    return json_set(message, "parts", cJSON_CreateArray());
}

static cJSON *add_part(struct messages *messages, cJSON *parts, const char *type, const char *key,
                       const char *text)
{
    cJSON *part = json_push(parts);
    json_set_string(part, "type", type);
    cJSON *value = clean_text(text, messages->bytes < MAX_ATTRIBUTE ? MAX_TEXT : MIN_TEXT);
    messages->bytes += strlen(value->valuestring);
    json_set(part, key, value);
    return part;
}

void content_set_instructions(struct span *span, const char *system_prompt)
{
    if (!system_prompt)
        return;
    cJSON *parts = cJSON_CreateArray();
    add_part(&(struct messages){0}, parts, "text", "content", system_prompt);
    set_json(span, "gen_ai.system_instructions", parts);
}

static void set_message(struct span *span, const char *key, const char *role, const char *text,
                        const char *finish_reason)
{
    if (!text)
        return;
    struct messages messages = {.all = cJSON_CreateArray()};
    add_part(&messages, add_message(&messages, role, finish_reason), "text", "content", text);
    set_json(span, key, messages.all);
}

void content_set_task(struct span *span, const char *text)
{
    set_message(span, "gen_ai.input.messages", "user", text, NULL);
}

void content_set_answer(struct span *span, const char *text, const char *finish_reason)
{
    set_message(span, "gen_ai.output.messages", "assistant", text, finish_reason);
}

static void add_results(struct messages *messages, const cJSON *turn)
{
    const cJSON *call;
    cJSON_ArrayForEach(call, json_get(turn, "parts")) {
        const char *text = json_string(json_get(call, "result"), "text", NULL);
        if (!text)
            continue;
        cJSON *part = add_part(messages, add_message(messages, "tool", NULL), "tool_call_response",
                               "response", text);
        json_set_string(part, "id", json_string(call, "id", ""));
    }
}

/* A turn that has been sent before may have been freed. */
static bool is_turn(const cJSON *entry)
{
    return !entry || json_get(entry, "parts");
}

void content_set_new_input(struct span *span, const struct conversation *conversation)
{
    struct messages messages = {.all = cJSON_CreateArray()};
    size_t first = conversation->count;
    while (first && !is_turn(conversation->entries[first - 1]))
        first--;
    if (first)
        add_results(&messages, conversation->entries[first - 1]);
    for (size_t i = first; i < conversation->count; i++)
        add_part(&messages, add_message(&messages, "user", NULL), "text", "content",
                 json_string(conversation->entries[i], "text", ""));
    set_json(span, "gen_ai.input.messages", messages.all);
}

static void add_call(struct messages *messages, cJSON *parts, const cJSON *call)
{
    cJSON *part =
        add_part(messages, parts, "tool_call", "arguments", json_string(call, "arguments", ""));
    cJSON *arguments = json_parse_text(json_string(part, "arguments", ""));
    if (arguments)
        json_set(part, "arguments", arguments);
    json_set_string(part, "id", json_string(call, "id", ""));
    json_set(part, "name", clean_text(json_string(call, "name", ""), MIN_TEXT));
}

void content_set_reply(struct span *span, const cJSON *reply)
{
    struct messages messages = {.all = cJSON_CreateArray()};
    cJSON *parts = add_message(&messages, "assistant", json_string(reply, "stop", "stop"));
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        if (part_is(part, "call"))
            add_call(&messages, parts, part);
        else
            add_part(&messages, parts, json_string(part, "type", "text"), "content",
                     json_string(part, "text", ""));
    }
    set_json(span, "gen_ai.output.messages", messages.all);
}
