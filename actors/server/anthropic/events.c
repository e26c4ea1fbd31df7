/* The translator itself, with messages, model requests and previews. */
#include "actors/server/anthropic/events.h"

#include "actors/service/objects/sessions.h"
#include "base/timestamp.h"
#include "store/job/conversation.h"
#include "store/job/usage.h"

static void set_id(cJSON *event, const char *name, const struct translator *t, int64_t seq,
                   const char *label)
{
    char *place = xformat("%lld %s", (long long)seq, label), *id = session_event_id(t->key, place);
    json_set_string(event, name, id);
    free(id);
    free(place);
}

cJSON *translator_new_event(const struct translator *t, const char *type, const char *label)
{
    cJSON *event = cJSON_CreateObject();
    set_id(event, "id", t, t->event->seq, label);
    json_set_string(event, "type", type);
    json_set_string(event, "processed_at", timestamp_format(t->event->time).text);
    return event;
}

void translator_emit(struct translator *t, cJSON *event)
{
    const char *last = thread_events_is_child(t) ? "session.thread_status_terminated"
                                                 : "session.status_terminated";
    bool is_shown = t->emit && !t->is_terminated;
    t->is_terminated |= streq(json_string(event, "type", ""), last);
    if (is_shown)
        t->emit(t->context, event);
    else
        cJSON_Delete(event);
}

static cJSON *fill_text_block(cJSON *block, const char *text)
{
    json_set_string(block, "type", "text");
    json_set_string(block, "text", text);
    return block;
}

cJSON *translator_text_blocks(const char *text)
{
    cJSON *blocks = cJSON_CreateArray();
    fill_text_block(json_push(blocks), text);
    return blocks;
}

cJSON *translator_model_usage(const cJSON *given)
{
    struct usage usage = usage_from_json(given);
    cJSON *shown = cJSON_CreateObject();
    json_set_number(shown, "input_tokens",
                    (double)MAX(usage.input - usage.cached - usage.written, 0));
    json_set_number(shown, "cache_creation_input_tokens", (double)usage.written);
    json_set_number(shown, "cache_read_input_tokens", (double)usage.cached);
    json_set_number(shown, "output_tokens", (double)usage.output);
    return shown;
}

static void begin_request(struct translator *t)
{
    t->request = t->event->seq;
    t->text_previewed = 0;
    t->has_thinking_preview = false;
    translator_emit(t, translator_new_event(t, "span.model_request_start", "request"));
}

static void end_request(struct translator *t, const cJSON *data)
{
    enum event_type type = t->event->type;
    cJSON *event = translator_new_event(t, "span.model_request_end", "request end");
    set_id(event, "model_request_start_id", t, t->request, "request");
    json_set_bool(event, "is_error", type == EVENT_SPEND || type == EVENT_END);
    json_set(event, "model_usage", translator_model_usage(json_get(data, "usage")));
    translator_emit(t, event);
    t->request = 0;
}

/* Its id comes from the request, so that a preview can name it. */
static cJSON *new_reply_event(const struct translator *t, const char *type)
{
    cJSON *event = translator_new_event(t, type, type);
    set_id(event, "id", t, t->request, type);
    return event;
}

static void on_reply(struct translator *t, const cJSON *reply)
{
    const cJSON *part;
    struct buf text = {0};
    bool has_thought = false;
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        has_thought |= part_is(part, "reasoning");
        if (part_is(part, "text"))
            buf_puts(&text, json_string(part, "text", ""));
    }
    if (has_thought)
        translator_emit(t, new_reply_event(t, "agent.thinking"));
    if (text.size) {
        cJSON *message = new_reply_event(t, "agent.message");
        json_set(message, "content", translator_text_blocks(text.data));
        translator_emit(t, message);
        if (thread_events_is_child(t))
            string_set(&t->last_text, text.data);
    }
    buf_release(&text);
    call_events_on_reply(t, reply);
}

static void on_client_event(struct translator *t, const cJSON *data)
{
    cJSON *event = cJSON_Duplicate(json_get(data, "event"), true);
    json_set_string(event, "processed_at", timestamp_format(t->event->time).text);
    translator_emit(t, event);
}

/* A message that came through another front end. */
static void on_steer(struct translator *t, const cJSON *steer)
{
    if (json_get(steer, "has_client_event"))
        return;
    if (thread_events_is_child(t)) {
        thread_events_on_message(t, json_string(steer, "text", ""));
        return;
    }
    cJSON *event = translator_new_event(t, "user.message", "message");
    json_set(event, "content", translator_text_blocks(json_string(steer, "text", "")));
    translator_emit(t, event);
}

static void on_compact(struct translator *t, const cJSON *data)
{
    (void)data;
    translator_emit(t, translator_new_event(t, "agent.thread_context_compacted", "compacted"));
}

static void start_preview(struct translator *t, const char *type)
{
    cJSON *start = cJSON_CreateObject(), *event = json_set(start, "event", cJSON_CreateObject());
    json_set_string(start, "type", "event_start");
    set_id(event, "id", t, t->request, type);
    json_set_string(event, "type", type);
    translator_emit(t, start);
}

static void on_thinking(struct translator *t, const cJSON *piece)
{
    (void)piece;
    if (t->request && t->previews_thinking && !t->has_thinking_preview)
        start_preview(t, "agent.thinking");
    t->has_thinking_preview = true;
}

/* The pieces that a client gets must add up to a start of the message. So they stop if one has been
 * dropped, or if the request is tried again. */
static void on_text(struct translator *t, const cJSON *piece)
{
    const char *text = json_string(piece, "text", "");
    if (!t->request || !t->previews_text ||
        (size_t)json_count(piece, "offset", 0) != t->text_previewed) {
        t->text_previewed = SIZE_MAX;
        return;
    }
    if (!t->text_previewed)
        start_preview(t, "agent.message");
    t->text_previewed += strlen(text);
    cJSON *event = cJSON_CreateObject(), *delta = json_set(event, "delta", cJSON_CreateObject());
    json_set_string(event, "type", "event_delta");
    set_id(event, "event_id", t, t->request, "agent.message");
    json_set_string(delta, "type", "content_delta");
    json_set_number(delta, "index", 0);
    json_set(delta, "content", fill_text_block(cJSON_CreateObject(), text));
    translator_emit(t, event);
}

static void on_trouble(struct translator *t, const cJSON *trouble)
{
    (void)trouble;
    if (t->text_previewed)
        t->text_previewed = SIZE_MAX;
}

static void (*const handlers[EVENT_UNKNOWN + 1])(struct translator *, const cJSON *) = {
    [EVENT_CLIENT] = on_client_event,
    [EVENT_START] = thread_events_on_start,
    [EVENT_THREAD] = thread_events_on_thread,
    [EVENT_EVALUATION] = outcome_events_on_evaluation,
    [EVENT_VERDICT] = outcome_events_on_verdict,
    [EVENT_STEER] = on_steer,
    [EVENT_REPLY] = on_reply,
    [EVENT_COMPACT] = on_compact,
    [EVENT_DECISION] = call_events_on_decision,
    [EVENT_ANSWER] = call_events_on_answer,
    [EVENT_RESULT] = call_events_on_result,
    [EVENT_BASE] = status_events_on_base,
    [EVENT_RESUME] = status_events_on_resume,
    [EVENT_END] = status_events_on_end,
    [EVENT_WARNING] = status_events_on_warning,
    [EVENT_TEXT] = on_text,
    [EVENT_THINKING] = on_thinking,
    [EVENT_TROUBLE] = on_trouble,
};

void translator_add(void *translator, const struct event *event)
{
    struct translator *t = translator;
    enum event_type type = event->type;
    bool ends_request = event_type_ends_request(type);
    t->event = event;
    cJSON *data = handlers[type] || ends_request ? json_parse_text(event->data) : NULL;
    /* A request that is tried again after a charged failure has no event of its own. */
    if (type == EVENT_REQUEST || (ends_request && !t->request && json_get(data, "usage")))
        begin_request(t);
    if (type == EVENT_END && t->request)
        end_request(t, NULL);
    if (handlers[type])
        handlers[type](t, data);
    if (ends_request && t->request)
        end_request(t, data);
    cJSON_Delete(data);
    t->event = NULL;
}

struct catching_up {
    struct translator *translator;
    int64_t seq, last;
};

static void catch_up(void *context, const struct event *event)
{
    struct catching_up *state = context;
    if (event->seq <= state->last)
        translator_add(state->translator, event);
    state->seq = event->seq;
}

int translator_start(struct translator *t, struct store *store, int64_t seq, struct error *err)
{
    struct catching_up state = {.translator = t, .seq = seq, .last = seq};
    translated_function *emit = t->emit;
    t->emit = NULL;
    int result = store_find_last_event(store, t->key, EVENT_REQUEST, &state.seq, err);
    state.seq = MAX(state.seq - 1, 0);
    for (int64_t before = -1; result == 0 && before < state.seq && state.seq < seq;) {
        before = state.seq;
        result = store_some_events(store, t->key, before, 64 * KIB, catch_up, &state, err);
    }
    t->emit = emit;
    return result;
}

void translator_release(struct translator *t)
{
    free(t->key);
    cJSON_Delete(t->calls);
    cJSON_Delete(t->thread);
    free(t->last_text);
}
