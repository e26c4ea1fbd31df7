#include "actors/job/calls/delegation.h"

#include "actors/job/calls/results.h"
#include "actors/job/internal.h"
#include "actors/job/subagents/thread_log.h"
#include "actors/job/vms/commits.h"

#define MAX_SUBAGENTS_AT_ONCE 8

/* The request borrows from *arguments, which the caller frees even on failure. */
static int plan(const struct job *job, const struct open_call *call, cJSON **arguments,
                struct subagent_request *request, struct error *err)
{
    struct subagent_caller caller = {.agent = job->agent.name,
                                     .depth = job->state.spec.depth,
                                     .answered = &job->state.subagents};
    struct subagent_plan chosen = {0};
    if (open_call_arguments(call, arguments, err) < 0 ||
        call->kind->plan_subagent(*arguments, call->settings, &caller, &chosen, err) < 0)
        return -1;
    request->number = call->number;
    request->known_as = chosen.follows_up ? chosen.follows_up : call->number;
    request->task = chosen.prompt;
    request->agent = chosen.agent;
    request->system = chosen.system;
    request->is_advisor = chosen.is_advisor;
    return 0;
}

/* Counts the calls whose subagents can start now. A wrong call ends the group, since it may be a
 * follow-up to one of them. So does a second follow-up to the same subagent. */
static size_t count_group(const struct job *job)
{
    struct map numbers = {0};
    struct open_call call = {0};
    bool fits = true;
    while (fits && numbers.count < MAX_SUBAGENTS_AT_ONCE &&
           open_call_next(&call, &job->state, &job->agent) && open_call_is_delegated(&call) &&
           call.approval == APPROVAL_ALLOWED) {
        struct subagent_request request = {0};
        struct error err; /* the model gets it when the call's turn comes */
        cJSON *arguments;
        fits = plan(job, &call, &arguments, &request, &err) == 0 &&
               map_add(&numbers, number_key(request.known_as).text);
        cJSON_Delete(arguments);
    }
    size_t count = numbers.count;
    map_release(&numbers, NULL);
    return count;
}

/* In a job that is ending, a subagent is opened only to cancel it and collect its work. */
static void start_group(struct job *job)
{
    bool cancels = job_is_ending(job);
    size_t count = cancels ? 1 : count_group(job);
    struct open_call call = {0};
    count = MAX(count, 1);
    for (size_t i = 0; i < count && open_call_next(&call, &job->state, &job->agent); i++) {
        struct subagent_request request = {.group_size = count, .cancels = cancels};
        struct error err;
        cJSON *arguments;
        if (cancels)
            trace_begin_call(job, &call);
        else
            tool_calls_announce(job, &call);
        if (plan(job, &call, &arguments, &request, &err) == 0)
            subagents_start(job, &request);
        else
            results_record_error(job, &call, &err, NULL);
        cJSON_Delete(arguments);
    }
}

void delegation_wake(struct job *job)
{
    struct open_call call = {0};
    while (!job_is_ending(job) && job->state.threads.count &&
           open_call_next(&call, &job->state, &job->agent)) {
        const struct subagent *subagent = subagents_find(&job->subagents, call.number);
        if (!subagent || !thread_log_has_input(job, subagent))
            continue;
        struct subagent_request request = {.group_size = job->subagents.by_number.count};
        struct error err; /* it was planned before */
        cJSON *arguments;
        if (plan(job, &call, &arguments, &request, &err) == 0)
            subagents_start(job, &request);
        cJSON_Delete(arguments);
    }
}

static struct subagent_outcome *outcome_of(const struct job *job, const struct subagent *subagent)
{
    const struct subagent_handoff *handoff = subagent->reply->handoff;
    struct subagent_outcome *outcome = NEW(struct subagent_outcome);
    const cJSON *item;
    *outcome = (struct subagent_outcome){.number = subagent->known_as,
                                         .job_id = xstrdup(job_id_of(subagent->key)),
                                         .status = subagent_status(subagent),
                                         .reason = xstrdup(subagent_reason(subagent)),
                                         .answer = xstrdup(handoff->answer),
                                         .began = view_copy(&handoff->began),
                                         .ended = view_copy(&handoff->view)};
    cJSON_ArrayForEach(item, json_get(handoff->saved, "items"))
        list_add(&outcome->undelivered, json_string(item, "what", ""));
    subagent_list_new_warnings(subagent, &job->state, &outcome->warnings);
    return outcome;
}

static void send_outcome(struct job *job, const struct open_call *call,
                         const struct subagent *subagent)
{
    struct tool_call *body = tool_calls_new_body(job, call);
    body->subagent = outcome_of(job, subagent);
    tool_calls_send(job, call, body);
}

static void close_call(struct job *job, const struct open_call *call,
                       const struct subagent *subagent)
{
    const struct subagent_handoff *handoff = subagent->reply->handoff;
    if (subagent_status(subagent) == JOB_PARKED && !handoff->cancels)
        start_group(job);
    else if (subagent->err || !handoff->has_begun)
        results_record_not_run(job, call);
    else
        send_outcome(job, call, subagent);
}

void delegation_step(struct job *job, const struct open_call *call)
{
    const struct subagent *subagent = subagents_find(&job->subagents, call->number);
    if (!subagent)
        start_group(job);
    else if (job_is_ending(job))
        close_call(job, call, subagent);
    else if (subagent_status(subagent) == JOB_PARKED)
        subagents_park_parent(job, subagent);
    else if (subagent->err)
        results_record_error(job, call, subagent->err, NULL);
    else
        send_outcome(job, call, subagent);
}

/* A merged file may differ from the subagent's version, but it still has the secret. */
static void flag_merged_secrets(struct job *job, const struct tree *merged,
                                const struct subagent_handoff *handoff)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(handoff->flagged); i++) {
        const struct entry *flagged = tree_at(handoff->flagged, i);
        const struct entry *ours = tree_find(merged, flagged->path);
        if (ours && entry_same(flagged, view_find(&handoff->view, flagged->path)))
            tree_add(&builder, ours->path, ours);
    }
    struct tree *files = tree_build(&builder);
    secret_scan_flag(job, files);
    tree_drop(files);
}

void delegation_finish(struct job *job, const struct tool_call *done, cJSON *result)
{
    const struct subagent *subagent = subagents_find(&job->subagents, done->id);
    const struct subagent_handoff *handoff = subagent->reply->handoff;
    subagent_add_usage(subagent, result);
    if (handoff->saved)
        job_record(job, EVENT_SAVED, cJSON_Duplicate(handoff->saved, true));
    commits_note_subagent(job, handoff->commits);
    subagents_record_warnings(job, subagent);
    flag_merged_secrets(job, done->changes, handoff);
    subagents_forget(&job->subagents, done->id);
}
