#include "actors/job/subagents/thread_log.h"

#include "actors/job/calls/delegation.h"
#include "actors/job/internal.h"
#include "store/job/approval.h"

static const struct thread_state *thread_of(const struct job *job, const struct subagent *subagent)
{
    return threads_find(&job->state.threads, subagent->key);
}

static cJSON *event_new(const char *key, const char *change, const char *name,
                        enum thread_kind kind)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "job", key);
    json_set_string(event, "change", change);
    json_set_string(event, "name", name);
    json_set_string(event, "kind", thread_kind_name(kind));
    return event;
}

static enum thread_kind kind_of(const struct subagent_request *request)
{
    if (request->is_grader)
        return THREAD_GRADER;
    if (request->is_advisor)
        return THREAD_ADVISOR;
    return request->system ? THREAD_INLINE : THREAD_AGENT;
}

/* A job that resumes starts all the subagents of its open calls, also those that have ended. */
void thread_log_start(struct job *job, const struct subagent *subagent,
                      const struct subagent_request *request)
{
    const struct thread_state *thread = thread_of(job, subagent);
    bool resumes = thread && thread->call == request->number;
    if (!defined_agent_is_set(job) || subagent->cancels || request->only_frees_vms ||
        (resumes && (thread->status == THREAD_RUNNING || thread->status == THREAD_IDLE)))
        return;
    cJSON *event = thread ? event_new(thread->key, "started", thread->name, thread->kind)
                          : event_new(subagent->key, "started", request->agent, kind_of(request));
    json_set_number(event, "number", request->known_as);
    json_set_number(event, "call", request->number);
    json_set_bool(event, "is_new", !thread);
    if (!thread && request->system)
        json_set_string(event, "system", request->system);
    if (!resumes && !request->is_grader && !request->is_advisor)
        json_set_string(event, "text", request->task);
    job_record(job, EVENT_THREAD, event);
}

static void drop_answered(cJSON *waiting)
{
    for (cJSON *entry = cJSON_GetArrayItem(waiting, 0), *next; entry; entry = next) {
        next = entry->next;
        if (streq(json_string(entry, "needs", ""), "nothing"))
            cJSON_Delete(cJSON_DetachItemViaPointer(waiting, entry));
    }
}

/* An answer may have arrived while the subagent was on its way to parking. */
static cJSON *stop_of(const struct thread_state *thread, const struct subagent *subagent)
{
    const cJSON *answer;
    cJSON *stop = cJSON_Duplicate(subagent->reply->handoff->stop, true), *entry;
    cJSON_ArrayForEach(entry, json_get(stop, "waiting")) {
        json_set_string(entry, "job", thread->key);
        json_set_string(entry, "kind", thread_kind_name(thread->kind));
        if (map_get(&thread->listed, json_string(entry, "call", "")))
            cJSON_DeleteItemFromObjectCaseSensitive(entry, "part");
    }
    cJSON_ArrayForEach(answer, thread->answers)
        approval_note_answer(json_get(stop, "waiting"), answer);
    drop_answered(json_get(stop, "waiting"));
    return stop;
}

void thread_log_stop(struct job *job, const struct subagent *subagent)
{
    const struct thread_state *thread = thread_of(job, subagent);
    const struct subagent_handoff *handoff = subagent->reply->handoff;
    enum job_status status = subagent_status(subagent);
    if (!thread || thread->status == THREAD_IDLE ||
        (status == JOB_PARKED && thread->status != THREAD_RUNNING))
        return;
    cJSON *event = event_new(thread->key, "stopped", thread->name, thread->kind);
    job_status_set(event, status);
    json_set_string(event, "reason", subagent_reason(subagent));
    if (status == JOB_DONE && thread->kind != THREAD_GRADER)
        json_set_string(event, "text", handoff->answer);
    json_set(event, "spent", usage_to_json(&handoff->usage));
    json_set(event, "stop", stop_of(thread, subagent));
    job_record(job, EVENT_THREAD, event);
}

void thread_log_interrupt(struct job *job, const char *text)
{
    job_record(job, EVENT_THREAD, json_parse_text(text));
    MAP_EACH(item, &job->subagents.by_number) {
        const struct thread_state *thread = thread_of(job, item->value);
        if (thread && thread->is_interrupted)
            subagents_stop(job, item->value, true);
    }
    delegation_wake(job);
}

void thread_log_answer(struct job *job, cJSON *answer)
{
    job_record(job, EVENT_ANSWER, answer);
    delegation_wake(job);
}

bool thread_log_has_input(const struct job *job, const struct subagent *subagent)
{
    const struct thread_state *thread = thread_of(job, subagent);
    return thread && !subagent->actor && subagent_status(subagent) == JOB_PARKED &&
           thread->inputs != subagent->inputs;
}

void thread_log_free_vms(struct job *job)
{
    for (size_t i = 0; i < job->state.threads.count; i++) {
        const struct thread_state *thread = &job->state.threads.items[i];
        struct subagent_request request = {.number = thread->call,
                                           .known_as = thread->number,
                                           .group_size = 1,
                                           .is_grader = thread->kind == THREAD_GRADER,
                                           .only_frees_vms = true};
        if (thread->status == THREAD_WAITING)
            subagents_start(job, &request);
    }
}
