#include "actors/job/subagents/best_of_n.h"

#include "actors/job/internal.h"
#include "store/job/checks.h"

static uint32_t count_of(const struct job *job)
{
    return (uint32_t)job->state.spec.tries;
}

static void start_try(struct job *job, uint32_t number, bool cancels)
{
    char *task = rubric_add_to_message(job->state.rubric.given, or_empty(job->state.spec.task));
    struct subagent_request request = {.number = number,
                                       .known_as = number,
                                       .task = task,
                                       .group_size = count_of(job),
                                       .is_try = true,
                                       .cancels = cancels};
    subagents_start(job, &request);
    free(task);
}

static const struct subagent *first_with(const struct job *job, enum job_status status)
{
    for (uint32_t number = 1; number <= count_of(job); number++) {
        const struct subagent *attempt = subagents_find(&job->subagents, number);
        if (subagent_status(attempt) == status)
            return attempt;
    }
    return NULL;
}

static const struct subagent *choose(const struct job *job)
{
    if (job->subagents.winner)
        return subagents_find(&job->subagents, job->subagents.winner);
    const struct subagent *checked = first_with(job, JOB_CHECK_FAILED);
    return checked ? checked : subagents_find(&job->subagents, 1);
}

static void take_over_files(struct job *job, const struct subagent_handoff *handoff)
{
    cJSON *event = cJSON_CreateObject();
    struct tree *changes = view_difference(&handoff->began, &handoff->view);
    json_set(event, "changes", tree_to_json(changes));
    if (handoff->has_begun)
        json_set(event, "sandboxes", cJSON_Duplicate(handoff->sandboxes, true));
    json_set_strings(event, "left_out", &handoff->left_out);
    job_record(job, EVENT_CHANGES, event);
    if (handoff->saved)
        job_record(job, EVENT_SAVED, cJSON_Duplicate(handoff->saved, true));
    secret_scan_flag(job, handoff->flagged);
    tree_drop(changes);
}

static void keep(struct job *job, const struct subagent *kept)
{
    cJSON *tried = cJSON_CreateObject();
    take_over_files(job, kept->reply->handoff);
    subagents_record_warnings(job, kept);
    json_set_string(tried, "kept", kept->key);
    job_status_set(tried, subagent_status(kept));
    json_set_string(tried, "answer", kept->reply->handoff->answer);
    json_set_number(tried, "turns", json_number(kept->reply->result, "turns", 0));
    for (uint32_t number = 1; number <= count_of(job); number++)
        subagent_add_usage(subagents_find(&job->subagents, number), tried);
    checks_name_in(tried, &job->agent);
    job_record(job, EVENT_TRIED, tried);
    if (subagent_status(kept) != JOB_DONE)
        job_end(job, subagent_status(kept), subagent_reason(kept));
}

void best_of_n_step(struct job *job)
{
    /* Once the outcome is decided, the other tries are opened only to cancel them. */
    bool is_decided = job->subagents.winner || job_is_ending(job);
    for (uint32_t number = 1; number <= count_of(job); number++) {
        const struct subagent *attempt = subagents_find(&job->subagents, number);
        if (!attempt || (is_decided && subagent_status(attempt) == JOB_PARKED &&
                         !attempt->reply->handoff->cancels))
            start_try(job, number, is_decided);
    }
    if (subagents_are_running(&job->subagents))
        return;
    const struct subagent *parked = is_decided ? NULL : first_with(job, JOB_PARKED);
    if (parked) {
        subagents_park_parent(job, parked);
        return;
    }
    keep(job, choose(job));
    subagents_release(&job->subagents);
}
