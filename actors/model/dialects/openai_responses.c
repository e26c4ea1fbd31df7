/* The dialect of OpenAI's Responses API, used without storing anything at the provider. */
#include "actors/model/dialect.h"

static void set_reasoning(cJSON *body, struct request *request)
{
    if (request->family->traits & TRAIT_NO_REASONING)
        return;
    cJSON *reasoning = json_set(body, "reasoning", cJSON_CreateObject());
    if (request_openai_effort(request))
        json_set_string(reasoning, "effort", request_openai_effort(request));
    /* Without a summary, the stream is silent until the reasoning is over. */
    if (request->effort != EFFORT_OFF && request_wants(request, FIELD_SUMMARY, true))
        json_set_string(reasoning, "summary", "auto");
    if (!reasoning->child)
        cJSON_DeleteItemFromObjectCaseSensitive(body, "reasoning");
    json_set(body, "include", cJSON_CreateRaw("[\"reasoning.encrypted_content\"]"));
}

static void write_head(cJSON *body, struct request *request, const cJSON *prompt)
{
    const cJSON *tool;
    json_set_bool(body, "store", false);
    set_reasoning(body, request);
    if (request->model.max_output)
        json_set_number(body, "max_output_tokens", (double)request_max_output(request));
    if (json_get(prompt, "cache_key"))
        json_set_string(body, "prompt_cache_key", json_string(prompt, "cache_key", ""));
    cJSON *tools = cJSON_GetArraySize(json_get(prompt, "tools"))
                       ? json_set(body, "tools", cJSON_CreateArray())
                       : NULL;
    cJSON_ArrayForEach(tool, json_get(prompt, "tools")) {
        cJSON *item = json_push(tools);
        json_set_string(item, "type", "function");
        json_merge(item, tool);
        json_set_bool(item, "strict", false);
    }
    json_set_string(body, "instructions", json_string(prompt, "system", ""));
}

static void put_text(struct buf *out, const char *text)
{
    buf_puts(out, "{\"type\":\"input_text\",\"text\":");
    json_quote(out, text);
    buf_putc(out, '}');
}

static void put_image(struct buf *out, const cJSON *image)
{
    buf_printf(out,
               "{\"type\":\"input_image\",\"image_url\":\"data:%s;base64,%s\",\"detail\":\"auto\"}",
               json_string(image, "type", ""), json_string(image, "data", ""));
}

static void write_message(struct request *request, const char *text, const cJSON *image)
{
    buf_puts(request_item(request), "{\"role\":\"user\",\"content\":");
    if (image) {
        buf_putc(&request->body, '[');
        request_put_images(request, image, put_text, put_image);
        put_text(&request->body, text);
        buf_putc(&request->body, ']');
    } else {
        json_quote(&request->body, text);
    }
    buf_putc(&request->body, '}');
}

/* The provider rejects a reasoning item without its content, or without the item that followed
 * it. */
static bool can_send_back(const cJSON *reasoning)
{
    const cJSON *next = reasoning->next;
    while (part_is(next, "reasoning"))
        next = next->next;
    const cJSON *item = json_get(reasoning, "extra");
    return part_is_shown(next) &&
           (json_get(item, "encrypted_content") || json_get(item, "content"));
}

/* The provider rejects an item's original id unless the reasoning that came with it is sent too. */
static void set_identity(const struct request *request, cJSON *item, const cJSON *part,
                         enum turn_origin origin)
{
    const cJSON *extra = json_get(part, "extra");
    if (part_is(part, "text")) {
        char *id = xformat("msg_%zu", request_body_size(request));
        json_set_string(item, "id", id);
        json_set_string(item, "status", "completed");
        free(id);
    }
    if (origin == ORIGIN_SAME_PREFIX)
        json_merge(item, extra);
    else if (origin == ORIGIN_SAME_ACCOUNT && json_get(extra, "phase"))
        json_set_string(item, "phase", json_string(extra, "phase", ""));
}

static void put_item(struct request *request, const cJSON *part, enum turn_origin origin)
{
    cJSON *item = cJSON_CreateObject();
    struct buf name = {0};
    json_set_string(item, "type", part_is(part, "call") ? "function_call" : "message");
    set_identity(request, item, part, origin);
    if (part_is(part, "call")) {
        request_put_name(&name, json_string(part, "name", ""));
        json_set_string(item, "call_id", json_string(part, "id", ""));
        json_set(item, "name", cJSON_CreateRaw(name.data));
        json_set_string(item, "arguments", json_string(part, "arguments", "{}"));
    } else {
        json_set_string(item, "role", "assistant");
        cJSON *text = json_push(json_set(item, "content", cJSON_CreateArray()));
        json_set_string(text, "type", "output_text");
        json_set_string(text, "text", json_string(part, "text", ""));
        json_set(text, "annotations", cJSON_CreateArray());
    }
    json_print(request_item(request), item);
    cJSON_Delete(item);
    buf_release(&name);
}

static void put_result(struct request *request, const cJSON *call)
{
    const cJSON *result = json_get(call, "result"), *image = request_image(request, result);
    struct buf *out = request_item(request);
    buf_puts(out, "{\"type\":\"function_call_output\",\"call_id\":");
    json_quote(out, json_string(call, "id", ""));
    buf_puts(out, image ? ",\"output\":[" : ",\"output\":");
    if (image)
        put_text(out, json_string(result, "text", ""));
    else
        json_quote(out, json_string(result, "text", ""));
    for (const cJSON *each = image; each; each = json_get(each, "next"))
        put_image(request_item(request), each);
    buf_puts(out, image ? "]}" : "}");
}

static void write_turn(struct request *request, const cJSON *turn, enum turn_origin origin)
{
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(turn, "parts")) {
        size_t before = request->body.size;
        if (part_is_shown(part)) {
            put_item(request, part, origin);
        } else if (origin == ORIGIN_SAME_PREFIX && part_is(part, "reasoning") &&
                   can_send_back(part)) {
            json_print(request_item(request), json_get(part, "extra"));
            request->reasoning_bytes += request->body.size - before;
        }
    }
    cJSON_ArrayForEach(part, json_get(turn, "parts"))
        if (part_is(part, "call"))
            put_result(request, part);
}

static void join_texts(struct buf *out, const cJSON *pieces, const char *separator)
{
    const cJSON *piece;
    cJSON_ArrayForEach(piece, pieces)
        buf_printf(out, "%s%s", json_string(piece, "text", json_string(piece, "refusal", "")),
                   piece->next ? separator : "");
}

static void keep_fields(struct part *part, const cJSON *item)
{
    static const char *const fields[] = {"id", "phase", "status"};
    cJSON_Delete(part->extra);
    part->extra = part->kind == PART_REASONING ? cJSON_Duplicate(item, true) : cJSON_CreateObject();
    for (size_t i = 0; part->kind != PART_REASONING && i < COUNT(fields); i++)
        if (json_string(item, fields[i], NULL) &&
            !streq(json_string(item, fields[i], ""), "in_progress"))
            json_set_string(part->extra, fields[i], json_string(item, fields[i], ""));
}

static enum part_kind kind_of_item(const cJSON *item)
{
    if (part_is(item, "message"))
        return PART_TEXT;
    if (part_is(item, "function_call"))
        return PART_CALL;
    return part_is(item, "reasoning") ? PART_REASONING : PART_OTHER;
}

/* A finished item replaces the text that was assembled from its deltas. */
static void read_item(struct reply *reply, const cJSON *item, int64_t index, bool finished)
{
    enum part_kind kind = kind_of_item(item);
    struct part *part = reply_find(reply, index);
    if (!part || part->kind != kind)
        part = reply_add(reply, kind, index);
    string_set(&part->id, json_string(item, "call_id", NULL));
    string_set(&part->name, json_string(item, "name", NULL));
    reply->is_thinking = kind == PART_REASONING && !finished;
    if (!finished)
        return;
    struct buf text = {0};
    buf_puts(&text, json_string(item, "arguments", ""));
    join_texts(&text, json_get(item, "summary"), "\n\n");
    join_texts(&text, json_get(item, "content"), "");
    reply->refused |= part_is(cJSON_GetArrayItem(json_get(item, "content"), 0), "refusal");
    if (!starts_with(buf_text(&text), buf_text(&part->text)) && text.size)
        buf_resize(&part->text, 0);
    reply_append(reply, part, buf_text(&text) + MIN(part->text.size, text.size));
    reply->progress++;
    keep_fields(part, item);
    buf_release(&text);
}

static void read_end(struct reply *reply, const cJSON *response)
{
    const cJSON *counts = json_get(response, "usage"), *item;
    const char *why = json_string(json_get(response, "incomplete_details"), "reason", "");
    int64_t index = 0;
    cJSON_ArrayForEach(item, json_get(response, "output")) {
        const struct part *part = reply_find(reply, index++);
        if (!part || !part->extra)
            read_item(reply, item, index - 1, true);
    }
    string_set(&reply->stop, json_string(response, "status", NULL));
    reply->complete = true;
    reply->closed = true;
    reply->refused |= streq(why, "content_filter");
    reply->cut = streq(reply->stop, "incomplete") && !reply->refused;
    reply->has_usage = counts != NULL;
    reply->usage = (struct usage){
        .input = json_count(counts, "input_tokens", 0),
        .cached = json_count(json_get(counts, "input_tokens_details"), "cached_tokens", 0),
        .written = json_count(json_get(counts, "input_tokens_details"), "cache_write_tokens", 0),
        .output = json_count(counts, "output_tokens", 0)};
}

static void read_event(struct reply *reply, const cJSON *event)
{
    const char *type = json_string(event, "type", "");
    int64_t index = json_count(event, "output_index", 0);
    if (starts_with(type, "response.output_item.")) {
        read_item(reply, json_get(event, "item"), index, ends_with(type, ".done"));
    } else if (streq(type, "response.reasoning_summary_part.added")) {
        if (json_count(event, "summary_index", 0))
            reply_append(reply, reply_find(reply, index), "\n\n");
    } else if (ends_with(type, ".delta")) {
        struct part *part = reply_find(reply, index);
        if (!part && streq(type, "response.output_text.delta"))
            part = reply_add(reply, PART_TEXT, index);
        reply_append(reply, part, json_string(event, "delta", NULL));
    } else if (streq(type, "response.completed") || streq(type, "response.incomplete")) {
        read_end(reply, json_get(event, "response"));
    } else if (streq(type, "response.failed")) {
        read_end(reply, json_get(event, "response"));
        reply_fail(reply, json_get(event, "response") ? json_get(event, "response") : event);
    } else if (streq(type, "error") || json_get(event, "error")) {
        reply_fail(reply, event);
    }
}

const struct dialect responses_dialect = {.name = "responses",
                                          .path = "/responses",
                                          .key_header = "Authorization: Bearer ",
                                          .messages_field = "input",
                                          .write_head = write_head,
                                          .write_message = write_message,
                                          .write_turn = write_turn,
                                          .read_event = read_event};
