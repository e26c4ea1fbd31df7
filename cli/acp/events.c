/* Logged events are the whole story. Live ones only show part of it earlier, and may have gaps. */
#include "actors/model/request.h"
#include "base/text.h"
#include "cli/acp/internal.h"

#define TITLE_BYTES 200

void events_warn(struct thread *thread, const char *text)
{
    if (text && map_add(&thread->warnings, text))
        update_notice(thread, "Warning: %s", text);
}

/* The log has asterisks in place of a secret. */
static bool is_logged_form(const char *logged, const char *sent)
{
    for (; *logged && *sent; logged++, sent++)
        if (*logged != *sent && *logged != '*')
            return false;
    return !*logged && !*sent;
}

static void show_images(struct thread *thread, const cJSON *images)
{
    const cJSON *image;
    cJSON_ArrayForEach(image, images) {
        cJSON *block = cJSON_CreateObject();
        json_set_string(block, "type", "image");
        json_set_string(block, "mimeType", json_string(image, "media_type", ""));
        json_set_string(block, "data", json_string(image, "data", ""));
        update_block(thread, "user_message_chunk", block);
    }
}

static void show_person(struct thread *thread, const char *text, const cJSON *images)
{
    const struct list *own = &thread->chunks.own_messages;
    thread->chunks.kind = NULL;
    for (size_t i = 0; i < own->count; i++)
        if (is_logged_form(text, own->items[i]))
            return;
    update_chunk(thread, "user_message_chunk", text);
    show_images(thread, images);
}

static void show_start(struct thread *thread, const cJSON *start)
{
    struct buf title = {0};
    thread->usage = (struct usage){0};
    thread_set_start(thread, json_string(start, "start", NULL));
    if (!json_get(start, "task"))
        return;
    show_person(thread, json_string(start, "task", ""), json_get(start, "images"));
    text_one_line(&title, json_string(start, "task", ""), TITLE_BYTES);
    cJSON *update = update_new("session_info_update");
    json_set_string(update, "title", buf_text(&title));
    update_send(thread, update);
    buf_release(&title);
}

static void show_base(struct thread *thread, const cJSON *base)
{
    struct list withheld = {0};
    struct buf text = {0};
    const cJSON *warning;
    json_strings(json_get(base, "withheld"), &withheld);
    buf_puts(&text, "withheld as credentials (--include hands one over): ");
    list_join(&text, &withheld, 20);
    events_warn(thread, withheld.count ? text.data : NULL);
    cJSON_ArrayForEach(warning, json_get(base, "warnings"))
        events_warn(thread, cJSON_GetStringValue(warning));
    list_release(&withheld);
    buf_release(&text);
}

static void end_reply(struct chunks *chunks)
{
    buf_release(&chunks->streamed);
    chunks->has_thought = false;
    chunks->kind = NULL;
}

static void show_live_text(struct thread *thread, const cJSON *data)
{
    struct buf *streamed = &thread->chunks.streamed;
    size_t offset = (size_t)json_count(data, "offset", 0);
    if (!offset && streamed->size)
        end_reply(&thread->chunks);
    if (offset != streamed->size || stdio_rpc_is_behind(thread->acp->rpc))
        return;
    buf_puts(streamed, json_string(data, "text", ""));
    update_chunk(thread, "agent_message_chunk", json_string(data, "text", ""));
}

/* If the streamed text belonged to a reply that was lost, the whole text is shown again. */
static void show_missed_text(struct thread *thread, const cJSON *parts)
{
    struct buf text = {0};
    struct chunks *chunks = &thread->chunks;
    const cJSON *part;
    cJSON_ArrayForEach(part, parts) {
        if (part_is(part, "reasoning") && !chunks->has_thought && !chunks->streamed.size)
            update_chunk(thread, "agent_thought_chunk", json_string(part, "text", ""));
        if (part_is(part, "text"))
            buf_puts(&text, json_string(part, "text", ""));
    }
    if (!starts_with(buf_text(&text), buf_text(&chunks->streamed)))
        end_reply(chunks);
    update_chunk(thread, "agent_message_chunk", buf_text(&text) + chunks->streamed.size);
    end_reply(chunks);
    buf_release(&text);
}

static void show_usage(struct thread *thread, const cJSON *reply)
{
    struct usage last = usage_from_json(json_get(reply, "usage"));
    if (!json_count(reply, "window", 0))
        return;
    cJSON *update = update_new("usage_update");
    json_set_number(update, "used", (double)(last.input + last.output));
    json_set_number(update, "size", (double)json_count(reply, "window", 0));
    if (!thread->usage.unpriced) {
        cJSON *cost = json_set(update, "cost", cJSON_CreateObject());
        json_set_number(cost, "amount", thread->usage.usd);
        json_set_string(cost, "currency", "USD");
    }
    update_send(thread, update);
}

static void show_reply(struct thread *thread, const cJSON *reply)
{
    const cJSON *part;
    thread->was_cut = json_bool(reply, "cut", false);
    thread->was_refused = json_bool(reply, "refused", false);
    show_missed_text(thread, json_get(reply, "parts"));
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (part_is(part, "call"))
            calls_add(thread, part);
    show_usage(thread, reply);
}

static void show_result(struct thread *thread, const cJSON *result)
{
    const char *workspace = json_string(json_get(result, "vm"), "workspace", NULL);
    if (workspace)
        string_set(&thread->workspace, workspace);
    calls_finish(thread, result);
}

/* Only the session that was attached when the job asked may run the call. */
static void note_decision(struct thread *thread, const cJSON *decision)
{
    struct shown_call *call = calls_find(thread, json_string(decision, "call", ""));
    if (call && streq(json_string(decision, "kind", ""), "client_tool"))
        call->was_asked_of_us = session_is_attached(thread->session);
}

static void show_live(struct thread *thread, enum event_type type, const cJSON *data)
{
    if (type == EVENT_TEXT) {
        show_live_text(thread, data);
    } else if (type == EVENT_THINKING && !stdio_rpc_is_behind(thread->acp->rpc)) {
        thread->chunks.has_thought = true;
        update_chunk(thread, "agent_thought_chunk", json_string(data, "text", ""));
    } else if (type == EVENT_CALL) {
        calls_start(thread, json_string(data, "id", ""));
    } else if (type == EVENT_OUTPUT) {
        calls_add_output(thread, data);
    } else if (type == EVENT_TROUBLE) {
        end_reply(&thread->chunks);
        update_notice(thread, "Warning: %s", json_string(data, "text", ""));
    }
}

/* The protocol cannot take messages back. */
static void show_rewind(struct thread *thread, const char *message)
{
    struct buf line = {0};
    text_one_line(&line, message, TITLE_BYTES);
    update_notice(thread, "The job is rewound to before the message: %s", buf_text(&line));
    buf_release(&line);
}

static void show_notice(struct thread *thread, enum event_type type, const cJSON *data)
{
    if (type == EVENT_WARNING || type == EVENT_OVERFLOW || type == EVENT_RECOVERY)
        events_warn(thread, json_string(data, "text", NULL));
    else if (type == EVENT_COMPACT)
        update_notice(thread, "The conversation was shortened.");
    else if (type == EVENT_REWIND)
        show_rewind(thread, json_string(data, "text", ""));
    else if (type == EVENT_COMPACT_REQUEST && json_get(data, "error"))
        update_notice(thread, "Cannot shorten the conversation: %s",
                      json_string(data, "reason", ""));
    else if (type == EVENT_MODEL && !json_get(data, "later"))
        update_notice(thread, "The model is now %s.", json_string(data, "model", ""));
    else if (type == EVENT_VERDICT)
        update_notice(thread, "The verdict is %s: %s", json_string(data, "result", ""),
                      json_string(data, "explanation", ""));
    else if (type == EVENT_NEXT)
        update_notice(thread, "The agent %s takes over.", json_string(data, "agent", ""));
    else if (type == EVENT_PUBLISH && json_get(data, "url"))
        update_notice(thread, "Published: %s", json_string(data, "url", ""));
}

static void show_logged(struct thread *thread, enum event_type type, const cJSON *data)
{
    if (type == EVENT_START)
        show_start(thread, data);
    struct usage usage = usage_from_json(json_get(data, "usage"));
    usage_add(&thread->usage, &usage);
    if (type == EVENT_BASE)
        show_base(thread, data);
    else if (type == EVENT_MESSAGE && streq(json_string(data, "from", ""), "person"))
        show_person(thread, json_string(data, "text", ""), json_get(data, "images"));
    else if (type == EVENT_REPLY)
        show_reply(thread, data);
    else if (type == EVENT_DECISION)
        note_decision(thread, data);
    else if (type == EVENT_RESULT)
        show_result(thread, data);
    else if (type == EVENT_CHECK)
        calls_finish_check(thread, data);
    else if (type == EVENT_SETTINGS)
        thread_report_mode(thread);
    else if (type == EVENT_END && job_status_get(data) != JOB_PARKED)
        calls_fail_all(thread);
    else
        show_notice(thread, type, data);
    if ((type == EVENT_START || type == EVENT_MODEL) &&
        streq(json_string(data, "model", ""), thread->model))
        string_set(&thread->model, NULL);
    if (type == EVENT_END)
        end_reply(&thread->chunks);
}

void events_on_event(void *context, const struct event *event, const cJSON *data)
{
    struct thread *thread = context;
    if (!event->seq) {
        if (!thread->open_request)
            show_live(thread, event->type, data);
        return;
    }
    thread->seq = event->seq;
    show_logged(thread, event->type, data);
    /* A job that has ended is opened when its follower stops, so that it is idle by then. */
    if (event->seq > thread->history_end ||
        (event->seq == thread->history_end && thread->was_unfinished))
        thread_finish_opening(thread);
}
