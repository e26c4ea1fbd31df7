/* The events about threads. Those on a session's stream come from the "thread" events of its job,
 * and those on a thread's own stream from the log of the thread's job. */
#include "actors/server/anthropic/events.h"
#include "actors/service/objects/threads.h"

static void set_thread_id(cJSON *event, const char *name, const char *key)
{
    char *id = thread_id_of(key);
    json_set_string(event, name, id);
    free(id);
}

/* `thread` has "job" and "name". */
static cJSON *new_status(const struct translator *t, const char *type, const cJSON *thread)
{
    cJSON *event = translator_new_event(t, type, type);
    set_thread_id(event, "session_thread_id", json_string(thread, "job", ""));
    json_set_string(event, "agent_name", json_string(thread, "name", ""));
    return event;
}

static void emit_status(struct translator *t, const char *type, const cJSON *thread)
{
    translator_emit(t, new_status(t, type, thread));
}

/* `name` is NULL for the primary thread. */
static void emit_sent(struct translator *t, const char *key, const char *name, const char *text)
{
    cJSON *event = translator_new_event(t, "agent.thread_message_sent", "sent");
    set_thread_id(event, "to_session_thread_id", key);
    json_set_string(event, "to_agent_name", name);
    json_set(event, "content", translator_text_blocks(text));
    translator_emit(t, event);
}

static void emit_received(struct translator *t, const char *key, const char *name, const char *text)
{
    cJSON *event = translator_new_event(t, "agent.thread_message_received", "received");
    set_thread_id(event, "from_session_thread_id", key);
    json_set_string(event, "from_agent_name", name);
    json_set(event, "content", translator_text_blocks(text));
    translator_emit(t, event);
}

/* `end` is an "end" event, or a "thread" event with the same members. */
static void emit_stop(struct translator *t, const cJSON *thread, const cJSON *end)
{
    if (status_events_is_rescheduled(end)) {
        emit_status(t, "session.thread_status_rescheduled", thread);
        return;
    }
    cJSON *idle = new_status(t, "session.thread_status_idle", thread);
    status_events_set_stop_reason(t, idle, end);
    translator_emit(t, idle);
    if (thread_kind_of(thread) == THREAD_ADVISOR)
        emit_status(t, "session.thread_status_terminated", thread);
}

static void on_started(struct translator *t, const cJSON *thread)
{
    if (json_bool(thread, "is_new", false))
        emit_status(t, "session.thread_created", thread);
    if (json_get(thread, "text"))
        emit_sent(t, json_string(thread, "job", ""), json_string(thread, "name", ""),
                  json_string(thread, "text", ""));
    emit_status(t, "session.thread_status_running", thread);
}

static void on_stopped(struct translator *t, const cJSON *thread)
{
    if (json_get(thread, "text"))
        emit_received(t, json_string(thread, "job", ""), json_string(thread, "name", ""),
                      json_string(thread, "text", ""));
    emit_stop(t, thread, thread);
}

/* A grader is not a thread, but its calls may need a confirmation too. */
void thread_events_on_thread(struct translator *t, const cJSON *thread)
{
    const char *change = json_string(thread, "change", ""), *key = json_string(thread, "job", "");
    enum thread_kind kind = thread_kind_of(thread);
    const cJSON *entry;
    char *id = kind == THREAD_GRADER ? NULL : thread_id_of(key);
    cJSON_ArrayForEach(entry, json_get(json_get(thread, "stop"), "waiting"))
        if (json_get(entry, "part"))
            call_events_cross_post(t, entry, id);
    free(id);
    if (kind == THREAD_GRADER)
        return;
    if (streq(change, "started"))
        on_started(t, thread);
    else if (streq(change, "stopped"))
        on_stopped(t, thread);
    else if (streq(change, "archived") && kind != THREAD_ADVISOR)
        emit_status(t, "session.thread_status_terminated", thread);
}

bool thread_events_is_child(const struct translator *t)
{
    return job_key_parse(t->key).is_subagent;
}

void thread_events_on_message(struct translator *t, const char *text)
{
    char *parent = job_key_root(t->key);
    emit_received(t, parent, NULL, text);
    free(parent);
}

void thread_events_on_start(struct translator *t, const cJSON *start)
{
    if (!thread_events_is_child(t))
        return;
    thread_events_on_resume(t);
    thread_events_on_message(t, json_string(start, "task", ""));
}

void thread_events_on_resume(struct translator *t)
{
    if (t->thread)
        emit_status(t, "session.thread_status_running", t->thread);
}

void thread_events_on_end(struct translator *t, const cJSON *end)
{
    if (thread_events_is_child(t) && job_status_get(end) == JOB_DONE && t->last_text) {
        char *parent = job_key_root(t->key);
        emit_sent(t, parent, NULL, t->last_text);
        free(parent);
    }
    if (t->thread)
        emit_stop(t, t->thread, end);
}
