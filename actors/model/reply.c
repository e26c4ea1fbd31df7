#include "actors/model/reply.h"

#include "actors/model/dialect.h"

struct part *reply_add(struct reply *reply, enum part_kind kind, int64_t index)
{
    if (reply->count == MAX_REPLY_PARTS) {
        reply->malformed = true;
        return &reply->parts[reply->count - 1];
    }
    struct part *part = PUSH(reply->parts, reply->count);
    *part = (struct part){.kind = kind, .index = index};
    reply->progress++;
    return part;
}

struct part *reply_find(struct reply *reply, int64_t index)
{
    for (size_t i = reply->count; i--;)
        if (reply->parts[i].index == index)
            return &reply->parts[i];
    return NULL;
}

void reply_append(struct reply *reply, struct part *part, const char *text)
{
    if (!part || !text)
        return;
    buf_puts(&part->text, text);
    reply->progress += strlen(text);
    if (part->kind == PART_TEXT)
        buf_puts(&reply->new_text, text);
    if (part->kind == PART_REASONING)
        buf_puts(&reply->new_thinking, text);
}

void reply_extend(struct reply *reply, cJSON *object, const char *key, const char *more)
{
    if (!object || !more)
        return;
    char *joined = xformat("%s%s", json_string(object, key, ""), more);
    json_set_string(object, key, joined);
    reply->progress += strlen(more);
    free(joined);
}

void reply_fail(struct reply *reply, const cJSON *event)
{
    if (!reply->error)
        reply->error = cJSON_Duplicate(event, true);
}

static void read_event(void *context, const char *data, size_t size)
{
    struct reply *reply = context;
    if (starts_with(data, "[DONE]")) {
        reply->complete |= reply->dialect->ends_with_done;
        reply->closed = true;
        return;
    }
    cJSON *event = json_parse(data, size);
    /* An event that cannot be parsed may have held a piece of the reply. */
    reply->malformed |= !event && *data == '{';
    if (cJSON_IsObject(event))
        reply->dialect->read_event(reply, event);
    cJSON_Delete(event);
}

void reply_feed(struct reply *reply, const char *bytes, size_t size)
{
    decoder_feed(&reply->decoder, bytes, size, read_event, reply);
}

void reply_flush(struct reply *reply)
{
    bool malformed = reply->malformed, complete = reply->complete;
    decoder_flush(&reply->decoder, read_event, reply);
    if (complete)
        reply->malformed = malformed;
}

/* Returns true if this JSON can be sent back as it is. Our parser accepts some text that a provider
 * would reject, and such text must be printed again from its parsed form. */
static bool is_strict(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < ' ' || *at == 0xc0 || *at == 0xef ||
            (*at == '\\' && at[1] == 'u' && (at[2] | 0x20) == 'd'))
            return false;
    return true;
}

static void set_arguments(cJSON *call, const struct reply *reply, const struct part *part)
{
    const char *text = buf_text(&part->text);
    bool empty = !text[strspn(text, " \t\r\n")] || streq(text, "null");
    if (empty && !(reply->cut && part == &reply->parts[reply->count - 1]))
        text = "{}";
    cJSON *arguments = json_parse_text(text);
    char *printed = NULL;
    if (!cJSON_IsObject(arguments)) {
        json_set_string(call, "arguments", "{}");
        json_set_string(call, "broken", text);
    } else if (is_strict(text)) {
        json_set_string(call, "arguments", text);
    } else {
        printed = json_text(arguments);
        json_set_string(call, "arguments", printed);
    }
    cJSON_Delete(arguments);
    free(printed);
}

cJSON *reply_to_json(const struct reply *reply)
{
    static const char *const types[] = {"text", "call", "reasoning"};
    cJSON *object = cJSON_CreateObject(), *parts = json_set(object, "parts", cJSON_CreateArray());
    for (size_t i = 0; i < reply->count; i++) {
        const struct part *part = &reply->parts[i];
        if (part->kind == PART_OTHER || (part->kind == PART_TEXT && !part->text.size))
            continue;
        cJSON *item = json_push(parts);
        json_set_string(item, "type", types[part->kind]);
        if (part->kind == PART_CALL) {
            json_set_string(item, "id", part->id ? part->id : "");
            json_set_string(item, "name", part->name ? part->name : "");
            set_arguments(item, reply, part);
        } else {
            json_set_string(item, "text", buf_text(&part->text));
        }
        if (part->extra)
            json_set(item, "extra", cJSON_Duplicate(part->extra, true));
    }
    json_set_string(object, "stop", reply->stop);
    if (reply->cut)
        json_set_bool(object, "cut", true);
    if (reply->refused)
        json_set_bool(object, "refused", true);
    if (reply->explanation)
        json_set_string(object, "reason", reply->explanation);
    return object;
}

size_t reply_size(const struct reply *reply)
{
    size_t size = 0;
    for (size_t i = 0; i < reply->count; i++)
        size += reply->parts[i].text.size;
    return size;
}

void reply_release(struct reply *reply)
{
    for (size_t i = 0; i < reply->count; i++) {
        buf_release(&reply->parts[i].text);
        free(reply->parts[i].id);
        free(reply->parts[i].name);
        cJSON_Delete(reply->parts[i].extra);
    }
    free(reply->parts);
    free(reply->stop);
    free(reply->explanation);
    cJSON_Delete(reply->error);
    decoder_release(&reply->decoder);
    buf_release(&reply->new_text);
    buf_release(&reply->new_thinking);
    *reply = (struct reply){0};
}
