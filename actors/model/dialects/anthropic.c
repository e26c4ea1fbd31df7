/* The dialect of Anthropic's Messages API. */
#include "actors/model/dialect.h"

/* Returns the thinking budget in tokens, or 0 for adaptive thinking. */
static int64_t thinking_budget(const struct request *request, const cJSON *prompt)
{
    unsigned traits = request->family->traits;
    if (!json_get(prompt, "effort") && !(traits & TRAIT_NO_BUDGET) &&
        request->model.thinking_budget)
        return request->model.thinking_budget;
    if (!(traits & TRAIT_BUDGET_ONLY))
        return 0;
    int64_t budget = 10000;
    if (request->effort != EFFORT_DEFAULT && request->effort != EFFORT_MEDIUM)
        budget = request->effort < EFFORT_MEDIUM ? 4000 : 16000;
    return MAX(MIN(budget, request_max_output(request) / 2), 1024);
}

static void set_thinking(cJSON *body, struct request *request, const cJSON *prompt)
{
    if (!request->model.has_thinking && !json_get(prompt, "effort") &&
        !(request->family->traits & TRAIT_THINKS))
        return;
    cJSON *thinking = json_set(body, "thinking", cJSON_CreateObject());
    int64_t budget = thinking_budget(request, prompt);
    if (request->effort == EFFORT_OFF) {
        json_set_string(thinking, "type", "disabled");
    } else if (budget) {
        json_set_string(thinking, "type", "enabled");
        json_set_number(thinking, "budget_tokens", (double)budget);
    } else {
        json_set_string(thinking, "type", "adaptive");
        /* Without a summary, the stream has only pings until the thinking is over. */
        if (request_wants(request, FIELD_DISPLAY, true))
            json_set_string(thinking, "display", "summarized");
        if (request->effort != EFFORT_DEFAULT)
            json_set_string(json_set(body, "output_config", cJSON_CreateObject()), "effort",
                            effort_name(MAX(request->effort, EFFORT_LOW)));
    }
}

static void write_head(cJSON *body, struct request *request, const cJSON *prompt)
{
    const cJSON *tool;
    struct buf system = {0};
    json_set_number(body, "max_tokens", (double)request_max_output(request));
    set_thinking(body, request, prompt);
    cJSON *tools = cJSON_GetArraySize(json_get(prompt, "tools"))
                       ? json_set(body, "tools", cJSON_CreateArray())
                       : NULL;
    cJSON_ArrayForEach(tool, json_get(prompt, "tools")) {
        cJSON *item = json_push(tools);
        json_set_string(item, "name", json_string(tool, "name", ""));
        json_set_string(item, "description", json_string(tool, "description", ""));
        json_set(item, "input_schema", cJSON_Duplicate(json_get(tool, "parameters"), true));
    }
    request_use_cache_markers(request);
    request_put_system(request, &system, prompt);
    json_set(body, "system", cJSON_CreateRaw(system.data));
    buf_release(&system);
}

static void put_image(struct buf *out, const cJSON *image)
{
    buf_printf(out,
               "{\"type\":\"image\",\"source\":{\"type\":\"base64\",\"media_type\":\"%s\","
               "\"data\":\"%s\"}}",
               json_string(image, "type", ""), json_string(image, "data", ""));
}

static void write_message(struct request *request, const char *text, const cJSON *image)
{
    buf_puts(request_item(request), "{\"role\":\"user\",\"content\":[");
    request_put_images(request, image, request_put_text, put_image);
    request_put_text(&request->body, text);
    request_end_blocks(request);
}

static void put_reasoning(struct request *request, const cJSON *part)
{
    const cJSON *block = json_get(part, "extra");
    size_t before = request->body.size;
    if (part_is(block, "redacted_thinking")) {
        json_print(request_item(request), block);
    } else if (*json_string(block, "signature", "")) {
        buf_puts(request_item(request), "{\"type\":\"thinking\",\"thinking\":");
        json_quote(&request->body, json_string(part, "text", ""));
        buf_puts(&request->body, ",\"signature\":");
        json_quote(&request->body, json_string(block, "signature", ""));
        buf_putc(&request->body, '}');
    }
    request->reasoning_bytes += request->body.size - before;
}

/* Returns true if text or a tool call follows, because a message must not end with thinking. */
static bool has_content_after(const cJSON *part)
{
    while (part && !part_is_shown(part))
        part = part->next;
    return part != NULL;
}

/* Returns the number of tool calls. A reply with no text and no calls is omitted, because the
 * provider would reject it. */
static size_t put_reply(struct request *request, const cJSON *turn, enum turn_origin origin)
{
    struct buf *out = &request->body;
    size_t before = out->size, calls = 0, texts = 0;
    const cJSON *part;
    buf_puts(request_item(request), "{\"role\":\"assistant\",\"content\":[");
    cJSON_ArrayForEach(part, json_get(turn, "parts")) {
        if (part_is(part, "reasoning")) {
            if (origin == ORIGIN_SAME_PREFIX && has_content_after(part))
                put_reasoning(request, part);
        } else if (part_is(part, "text") && !text_is_blank(json_string(part, "text", ""))) {
            request_put_text(request_item(request), json_string(part, "text", ""));
            texts++;
        } else if (part_is(part, "call")) {
            buf_puts(request_item(request), "{\"type\":\"tool_use\",\"id\":");
            request_put_name(out, json_string(part, "id", ""));
            buf_puts(out, ",\"name\":");
            request_put_name(out, json_string(part, "name", ""));
            buf_printf(out, ",\"input\":%s}", json_string(part, "arguments", "{}"));
            calls++;
        }
    }
    buf_puts(out, "]}");
    if (!calls && !texts)
        buf_resize(out, before);
    return calls;
}

static void put_result(struct request *request, const cJSON *call)
{
    const cJSON *result = json_get(call, "result"), *image = request_image(request, result);
    struct buf *out = request_item(request);
    buf_puts(out, "{\"type\":\"tool_result\",\"tool_use_id\":");
    request_put_name(out, json_string(call, "id", ""));
    buf_puts(out, image ? ",\"content\":[" : ",\"content\":");
    if (image) {
        request_put_text(out, json_string(result, "text", ""));
        for (; image; image = json_get(image, "next"))
            put_image(request_item(request), image);
        buf_putc(out, ']');
    } else {
        json_quote(out, json_string(result, "text", ""));
    }
    buf_puts(out, json_bool(result, "error", false) ? ",\"is_error\":true}" : "}");
}

static void write_turn(struct request *request, const cJSON *turn, enum turn_origin origin)
{
    const cJSON *part;
    if (!put_reply(request, turn, origin))
        return;
    buf_puts(request_item(request), "{\"role\":\"user\",\"content\":[");
    cJSON_ArrayForEach(part, json_get(turn, "parts"))
        if (part_is(part, "call"))
            put_result(request, part);
    request_end_blocks(request);
}

/* Usage is reported several times in a stream, and later numbers replace earlier ones. */
static void read_usage(struct reply *reply, const cJSON *counts)
{
    struct usage *usage = &reply->usage;
    int64_t fresh =
        json_count(counts, "input_tokens", usage->input - usage->cached - usage->written);
    usage->cached = json_count(counts, "cache_read_input_tokens", usage->cached);
    usage->written = json_count(counts, "cache_creation_input_tokens", usage->written);
    usage->written_1h = json_count(json_get(counts, "cache_creation"), "ephemeral_1h_input_tokens",
                                   usage->written_1h);
    usage->input = fresh + usage->cached + usage->written;
    usage->output = json_count(counts, "output_tokens", usage->output);
    reply->has_usage |= counts != NULL;
}

static void start_block(struct reply *reply, const cJSON *block, int64_t index)
{
    if (part_is(block, "text")) {
        reply_append(reply, reply_add(reply, PART_TEXT, index), json_string(block, "text", NULL));
    } else if (part_is(block, "tool_use")) {
        struct part *call = reply_add(reply, PART_CALL, index);
        string_set(&call->id, json_string(block, "id", NULL));
        string_set(&call->name, json_string(block, "name", NULL));
        /* Some compatible servers send all the arguments here instead of in deltas. */
        if (cJSON_GetArraySize(json_get(block, "input")))
            json_print(&call->text, json_get(block, "input"));
    } else if (part_is(block, "thinking") || part_is(block, "redacted_thinking")) {
        struct part *thought = reply_add(reply, PART_REASONING, index);
        cJSON_Delete(thought->extra);
        thought->extra = cJSON_Duplicate(block, true);
        cJSON_DeleteItemFromObjectCaseSensitive(thought->extra, "thinking");
        reply_append(reply, thought, json_string(block, "thinking", NULL));
    } else {
        reply_add(reply, PART_OTHER, index);
    }
}

static void read_delta(struct reply *reply, const cJSON *delta, struct part *part)
{
    static const char *const fields[] = {[PART_TEXT] = "text",
                                         [PART_CALL] = "partial_json",
                                         [PART_REASONING] = "thinking",
                                         [PART_OTHER] = "partial_json"};
    reply->malformed |= !part;
    if (!part)
        return;
    reply_append(reply, part, json_string(delta, fields[part->kind], NULL));
    reply_extend(reply, part->extra, "signature", json_string(delta, "signature", NULL));
}

static void read_stop(struct reply *reply, const char *stop)
{
    if (!stop)
        return;
    string_set(&reply->stop, stop);
    reply->complete = true;
    reply->refused = streq(stop, "refusal");
    reply->cut = streq(stop, "max_tokens") || streq(stop, "model_context_window_exceeded") ||
                 streq(stop, "pause_turn");
}

static void read_event(struct reply *reply, const cJSON *event)
{
    int64_t index = json_count(event, "index", 0);
    if (part_is(event, "message_start")) {
        read_usage(reply, json_get(json_get(event, "message"), "usage"));
    } else if (part_is(event, "content_block_start")) {
        start_block(reply, json_get(event, "content_block"), index);
        reply->is_thinking = reply->parts[reply->count - 1].kind == PART_REASONING;
    } else if (part_is(event, "content_block_delta")) {
        read_delta(reply, json_get(event, "delta"), reply_find(reply, index));
    } else if (part_is(event, "message_delta")) {
        const cJSON *delta = json_get(event, "delta");
        read_stop(reply, json_string(delta, "stop_reason", NULL));
        string_set(&reply->explanation,
                   json_string(json_get(delta, "stop_details"), "explanation", NULL));
        read_usage(reply, json_get(event, "usage"));
    } else if (part_is(event, "message_stop")) {
        reply->complete = true;
        reply->closed = true;
    } else if (json_get(event, "error")) {
        reply_fail(reply, event);
    }
}

const struct dialect anthropic_dialect = {.name = "anthropic",
                                          .path = "/messages",
                                          .key_header = "x-api-key: ",
                                          .fixed_header = "anthropic-version: 2023-06-01",
                                          .messages_field = "messages",
                                          .write_head = write_head,
                                          .write_message = write_message,
                                          .write_turn = write_turn,
                                          .read_event = read_event};
