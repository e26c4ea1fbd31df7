/* The dialect of OpenAI's Chat Completions API, with the variations of the many compatible
 * servers. */
#include "actors/model/dialect.h"

/* The stream only numbers tool calls, so the text and the reasoning get these indexes. */
enum { TEXT_INDEX = -2, REASONING_INDEX = -3 };

static void write_head(cJSON *body, struct request *request, const cJSON *prompt)
{
    const struct model_config *model = &request->model;
    const cJSON *tool;
    /* A gateway caches Claude only where it finds markers. */
    if (request->family->traits & TRAIT_CLAUDE)
        request_use_cache_markers(request);
    if (model->stream_options)
        json_set_bool(json_set(body, "stream_options", cJSON_CreateObject()), "include_usage",
                      true);
    if (model->max_output)
        json_set_number(body, model->max_output_field, (double)request_max_output(request));
    if (request_openai_effort(request))
        json_set_string(body, "reasoning_effort", request_openai_effort(request));
    /* Only OpenAI gets the cache key, because other servers may reject a field that they do not
     * know. */
    if (model->url && starts_with(model->url, "https://api.openai.com/") &&
        json_get(prompt, "cache_key"))
        json_set_string(body, "prompt_cache_key", json_string(prompt, "cache_key", ""));
    cJSON *tools = cJSON_GetArraySize(json_get(prompt, "tools"))
                       ? json_set(body, "tools", cJSON_CreateArray())
                       : NULL;
    cJSON_ArrayForEach(tool, json_get(prompt, "tools")) {
        cJSON *item = json_push(tools);
        json_set_string(item, "type", "function");
        json_set(item, "function", cJSON_Duplicate(tool, true));
    }
}

/* Ends a message with its content. To carry a cache marker, the content must be a list of
 * blocks. */
static void end_message(struct request *request, const char *text)
{
    buf_puts(&request->body, request->cache_marker ? ",\"content\":[" : ",\"content\":");
    if (request->cache_marker) {
        request_put_text(&request->body, text);
        request_end_blocks(request);
    } else {
        json_quote(&request->body, text);
        buf_putc(&request->body, '}');
    }
}

static void write_opening(struct request *request, const cJSON *prompt)
{
    buf_puts(request_item(request), "{\"role\":\"system\",\"content\":");
    if (request->cache_marker)
        request_put_system(request, &request->body, prompt);
    else
        json_quote(&request->body, json_string(prompt, "system", ""));
    buf_putc(&request->body, '}');
}

static void begin_user_message(struct request *request)
{
    if (request->after_result && request->family->traits & TRAIT_ALTERNATING_ROLES)
        buf_puts(request_item(request), "{\"role\":\"assistant\",\"content\":\"OK.\"}");
    request->after_result = false;
    buf_puts(request_item(request), "{\"role\":\"user\"");
}

static void put_image(struct buf *out, const cJSON *image)
{
    buf_printf(out, "{\"type\":\"image_url\",\"image_url\":{\"url\":\"data:%s;base64,%s\"}}",
               json_string(image, "type", ""), json_string(image, "data", ""));
}

static void write_message(struct request *request, const char *text, const cJSON *image)
{
    begin_user_message(request);
    if (!image) {
        end_message(request, text);
        return;
    }
    buf_puts(&request->body, ",\"content\":[");
    request_put_images(request, image, request_put_text, put_image);
    request_put_text(&request->body, text);
    request_end_blocks(request);
}

/* Gemini requires a signature on a turn's first call. Google documents this value for calls that
 * Gemini did not make. */
static void sign_first_call(struct request *request, cJSON *call)
{
    bool is_gemini = request->family->traits & TRAIT_THOUGHT_SIGNATURE;
    if (!json_get(call, "extra_content") &&
        request_wants(request, FIELD_THOUGHT_SIGNATURE, is_gemini))
        json_set(call, "extra_content",
                 cJSON_CreateRaw(
                     "{\"google\":{\"thought_signature\":\"skip_thought_signature_validator\"}}"));
}

static void set_reasoning(struct request *request, cJSON *object, const cJSON *from,
                          const char *key)
{
    if (!json_get(from, key))
        return;
    char *text = json_text(json_get(from, key));
    json_set(object, key, cJSON_CreateRaw(text));
    request->reasoning_bytes += strlen(text);
    free(text);
}

static void add_call(struct request *request, cJSON *message, const cJSON *part,
                     enum turn_origin origin)
{
    cJSON *calls = json_get(message, "tool_calls");
    cJSON *call = json_push(calls ? calls : json_set(message, "tool_calls", cJSON_CreateArray()));
    struct buf name = {0};
    request_put_name(&name, json_string(part, "name", ""));
    json_set_string(call, "id", json_string(part, "id", ""));
    json_set_string(call, "type", "function");
    cJSON *function = json_set(call, "function", cJSON_CreateObject());
    json_set(function, "name", cJSON_CreateRaw(name.data));
    json_set_string(function, "arguments", json_string(part, "arguments", "{}"));
    if (origin != ORIGIN_FOREIGN)
        set_reasoning(request, call, json_get(part, "extra"), "extra_content");
    buf_release(&name);
}

static void add_reasoning(struct request *request, cJSON *message, const cJSON *part,
                          enum turn_origin origin)
{
    const cJSON *extra = json_get(part, "extra");
    if (origin == ORIGIN_SAME_PREFIX)
        set_reasoning(request, message, extra, "reasoning_details");
    if (json_bool(extra, "reasoning_content", false) && request->model.echo_reasoning) {
        json_set_string(message, "reasoning_content", json_string(part, "text", ""));
        request->reasoning_bytes += strlen(json_string(part, "text", "")) + 1;
    }
}

/* Some servers require reasoning in every turn. This adds placeholders to a turn that has none. */
static void add_placeholders(struct request *request, cJSON *message)
{
    bool is_required = request->family->traits & TRAIT_REASONING_CONTENT;
    if (!json_get(message, "reasoning_content") && request->model.echo_reasoning &&
        request_wants(request, FIELD_REASONING_CONTENT, is_required))
        json_set_string(message, "reasoning_content", "");
    if (json_get(message, "tool_calls") && !json_get(message, "reasoning_details"))
        sign_first_call(request, json_get(message, "tool_calls")->child);
}

static void put_reply(struct request *request, const cJSON *turn, enum turn_origin origin)
{
    cJSON *message = cJSON_CreateObject();
    const cJSON *part;
    struct buf text = {0};
    size_t reasoning_before = request->reasoning_bytes;
    json_set_string(message, "role", "assistant");
    json_set(message, "content", NULL);
    cJSON_ArrayForEach(part, json_get(turn, "parts")) {
        if (part_is(part, "text"))
            buf_puts(&text, json_string(part, "text", ""));
        else if (part_is(part, "call"))
            add_call(request, message, part, origin);
        else if (origin != ORIGIN_FOREIGN)
            add_reasoning(request, message, part, origin);
    }
    if (!text_is_blank(buf_text(&text)))
        json_set_string(message, "content", text.data);
    if (json_get(message, "content") || json_get(message, "tool_calls")) {
        add_placeholders(request, message);
        json_print(request_item(request), message);
        request->after_result = false;
    } else {
        request->reasoning_bytes = reasoning_before;
    }
    cJSON_Delete(message);
    buf_release(&text);
}

static void write_turn(struct request *request, const cJSON *turn, enum turn_origin origin)
{
    const cJSON *part;
    struct buf images = {0}, *out = &request->body;
    put_reply(request, turn, origin);
    cJSON_ArrayForEach(part, json_get(turn, "parts")) {
        if (!part_is(part, "call"))
            continue;
        const cJSON *result = json_get(part, "result"), *image = request_image(request, result);
        buf_puts(request_item(request), "{\"role\":\"tool\",\"tool_call_id\":");
        json_quote(out, json_string(part, "id", ""));
        end_message(request, json_string(result, "text", ""));
        request->after_result = true;
        for (; image; image = json_get(image, "next")) {
            buf_putc(&images, ',');
            put_image(&images, image);
        }
    }
    /* A tool message can only hold text, so its images follow in a user message. */
    if (images.size) {
        begin_user_message(request);
        buf_puts(out, ",\"content\":[");
        request_put_text(out, "The images that were read, in order:");
        buf_printf(out, "%s]}", images.data);
    }
    buf_release(&images);
}

static struct part *part_at(struct reply *reply, enum part_kind kind, int64_t index)
{
    struct part *part = reply_find(reply, index);
    part = part ? part : reply_add(reply, kind, index);
    if (kind == PART_REASONING && !part->extra)
        part->extra = cJSON_CreateObject();
    return part;
}

static void add_text(struct reply *reply, enum part_kind kind, const char *text)
{
    if (text && *text)
        reply_append(reply, part_at(reply, kind, kind == PART_TEXT ? TEXT_INDEX : REASONING_INDEX),
                     text);
}

static void read_content(struct reply *reply, const cJSON *content, enum part_kind kind)
{
    const cJSON *piece;
    add_text(reply, kind, cJSON_GetStringValue(content));
    cJSON_ArrayForEach(piece, content) {
        add_text(reply, kind, json_string(piece, "text", NULL));
        if (kind == PART_TEXT)
            read_content(reply, json_get(piece, "thinking"), PART_REASONING);
    }
}

/* Adds a piece of "reasoning_details". Consecutive pieces with the same type and index are
 * joined. */
static void read_detail(struct reply *reply, const cJSON *piece)
{
    cJSON *extra = part_at(reply, PART_REASONING, REASONING_INDEX)->extra;
    cJSON *details = json_get(extra, "reasoning_details");
    details = details ? details : json_set(extra, "reasoning_details", cJSON_CreateArray());
    cJSON *last = details->child ? details->child->prev : NULL;
    if (!cJSON_IsObject(last) || json_get(piece, "data") ||
        !part_is(last, json_string(piece, "type", "")) ||
        json_count(last, "index", 0) != json_count(piece, "index", 0)) {
        cJSON_AddItemToArray(details, cJSON_Duplicate(piece, true));
        reply->progress++;
        return;
    }
    const cJSON *field;
    cJSON_ArrayForEach(field, piece) {
        if (streq(field->string, "text") || streq(field->string, "summary"))
            reply_extend(reply, last, field->string, cJSON_GetStringValue(field));
        else if (field->string && !cJSON_IsNull(field) && !streq(cJSON_GetStringValue(field), ""))
            json_set(last, field->string, cJSON_Duplicate(field, true));
    }
}

static bool is_complete_json(const struct buf *text)
{
    cJSON *value = json_parse(buf_text(text), text->size);
    cJSON_Delete(value);
    return value != NULL;
}

/* Returns the tool call that a streamed fragment continues, or a new one. */
static struct part *find_call(struct reply *reply, const cJSON *fragment)
{
    const char *id = json_string(fragment, "id", "");
    const cJSON *function = json_get(fragment, "function");
    int64_t index = json_count(fragment, "index", -1);
    struct part *call = NULL;
    for (size_t i = reply->count; !call && i--;)
        if (reply->parts[i].kind == PART_CALL && (index < 0 || reply->parts[i].index == index))
            call = &reply->parts[i];
    /* Some servers send no ids. Then a name with new arguments, after complete ones, starts a new
     * call. */
    bool is_new = !call || (*id && call->id && !streq(call->id, id)) ||
                  (*json_string(function, "name", "") &&
                   *json_string(function, "arguments", "") == '{' && is_complete_json(&call->text));
    return is_new ? reply_add(reply, PART_CALL, index) : call;
}

static void read_call(struct reply *reply, const cJSON *fragment)
{
    const cJSON *function = json_get(fragment, "function"),
                *arguments = json_get(function, "arguments");
    const cJSON *signature = json_get(fragment, "extra_content");
    struct part *call = find_call(reply, fragment);
    if (!call->id && *json_string(fragment, "id", ""))
        call->id = xstrdup(json_string(fragment, "id", ""));
    if (!call->name && *json_string(function, "name", ""))
        call->name = xstrdup(json_string(function, "name", ""));
    if (cJSON_IsObject(arguments))
        json_print(&call->text, arguments);
    reply_append(reply, call, cJSON_GetStringValue(arguments));
    if (signature && !call->extra) {
        call->extra = cJSON_CreateObject();
        json_set(call->extra, "extra_content", cJSON_Duplicate(signature, true));
    }
}

static void read_delta(struct reply *reply, const cJSON *delta)
{
    const cJSON *item;
    const char *thought = json_string(delta, "reasoning_content", "");
    add_text(reply, PART_REASONING, *thought ? thought : json_string(delta, "reasoning", NULL));
    if (json_string(delta, "reasoning_content", NULL))
        json_set_bool(part_at(reply, PART_REASONING, REASONING_INDEX)->extra, "reasoning_content",
                      true);
    cJSON_ArrayForEach(item, json_get(delta, "reasoning_details"))
        read_detail(reply, item);
    read_content(reply, json_get(delta, "content"), PART_TEXT);
    add_text(reply, PART_TEXT, json_string(delta, "refusal", NULL));
    reply->refused |= *json_string(delta, "refusal", "") != '\0';
    cJSON_ArrayForEach(item, json_get(delta, "tool_calls"))
        read_call(reply, item);
}

static void read_usage(struct reply *reply, const cJSON *counts)
{
    if (!json_get(counts, "prompt_tokens"))
        return;
    reply->has_usage = true;
    reply->usage = (struct usage){
        .input = json_count(counts, "prompt_tokens", 0),
        .cached = json_count(json_get(counts, "prompt_tokens_details"), "cached_tokens",
                             json_count(counts, "prompt_cache_hit_tokens", 0)),
        .written = json_count(json_get(counts, "prompt_tokens_details"), "cache_write_tokens",
                              json_count(counts, "cache_creation_input_tokens", 0)),
        .output = json_count(counts, "completion_tokens", 0)};
    /* xAI bills reasoning tokens, but leaves them out of "completion_tokens". */
    int64_t thought =
        json_count(json_get(counts, "completion_tokens_details"), "reasoning_tokens", 0);
    if (json_count(counts, "total_tokens", 0) == reply->usage.input + reply->usage.output + thought)
        reply->uncounted = thought;
}

static bool is_policy_stop(const char *stop)
{
    static const char *const words[] = {"content_filter", "refusal",    "sensitive", "safety",
                                        "guardrail",      "prohibited", "blocklist", "spii"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (strcasestr(stop, words[i]))
            return true;
    return false;
}

static void read_event(struct reply *reply, const cJSON *event)
{
    const cJSON *choice = cJSON_GetArrayItem(json_get(event, "choices"), 0);
    const char *stop = json_string(choice, "finish_reason", "");
    read_delta(reply, json_get(choice, "delta"));
    read_usage(reply, json_get(event, "usage"));
    if (*stop) {
        string_set(&reply->stop, stop);
        reply->complete = true;
        reply->cut = streq(stop, "length") || streq(stop, "model_length");
        reply->refused |= is_policy_stop(stop);
    }
    if (json_get(event, "error") || json_get(choice, "error") || streq(stop, "error"))
        reply_fail(reply, json_get(choice, "error") ? choice : event);
}

const struct dialect chat_dialect = {.name = "chat",
                                     .path = "/chat/completions",
                                     .key_header = "Authorization: Bearer ",
                                     .messages_field = "messages",
                                     .ends_with_done = true,
                                     .write_head = write_head,
                                     .write_opening = write_opening,
                                     .write_message = write_message,
                                     .write_turn = write_turn,
                                     .read_event = read_event};
