/* A job with "tries" has that many subagents do its task side by side, and takes over the work of
 * the first whose check passes. If none does, it takes that of the first that got as far as one. */
#include "actors/job/subagents.h"
#include "store/job/checks.h"

bool job_has_tries(const struct job *job)
{
    return json_count(job->state.spec, "tries", 1) > 1 && !job->state.tried;
}

static uint32_t count_of(const struct job *job)
{
    return (uint32_t)json_count(job->state.spec, "tries", 1);
}

static void start_try(struct job *job, uint32_t number, bool cancels)
{
    subagent_start(job, &(struct subagent_request){.number = number,
                                                   .known_as = number,
                                                   .task = json_string(job->state.spec, "task", ""),
                                                   .of = count_of(job),
                                                   .is_try = true,
                                                   .cancels = cancels});
}

static const struct subagent *first_with(const struct job *job, enum job_status status)
{
    for (uint32_t number = 1; number <= count_of(job); number++)
        if (subagent_status(subagent_find(job, number)) == status)
            return subagent_find(job, number);
    return NULL;
}

static void take_over(struct job *job, const struct subagent *kept)
{
    const struct subagent_handoff *down = kept->order->down;
    cJSON *changes = cJSON_CreateObject(), *tried = cJSON_CreateObject();
    struct tree *delta = view_difference(&down->began, &down->view);
    json_set(changes, "changes", tree_to_json(delta));
    json_set_strings(changes, "left_out", &down->left_out);
    job_record(job, EVENT_CHANGES, changes);
    if (down->saved)
        job_record(job, EVENT_SAVED, cJSON_Duplicate(down->saved, true));
    job_flag_secrets(job, down->flagged);
    json_set_string(tried, "kept", kept->key);
    job_status_set(tried, subagent_status(kept));
    json_set_string(tried, "answer", down->text);
    json_set_number(tried, "turns", json_number(kept->order->result, "turns", 0));
    for (uint32_t number = 1; number <= count_of(job); number++)
        subagent_add_usage(subagent_find(job, number), tried);
    checks_name_in(tried, job->preset);
    job_record(job, EVENT_TRIED, tried);
    if (subagent_status(kept) != JOB_DONE)
        job_end(job, subagent_status(kept), subagent_reason(kept));
    tree_drop(delta);
}

void job_step_tries(struct job *job)
{
    bool is_over = job->winner || job_is_ending(job);
    for (uint32_t number = 1; number <= count_of(job); number++) {
        const struct subagent *one = subagent_find(job, number);
        if (!one || (is_over && subagent_status(one) == JOB_PARKED && !one->order->down->cancels))
            start_try(job, number, is_over);
    }
    if (job->subagents_running)
        return;
    const struct subagent *parked = is_over ? NULL : first_with(job, JOB_PARKED);
    if (parked) {
        subagent_park_job(job, parked);
        return;
    }
    const struct subagent *kept =
        job->winner ? subagent_find(job, job->winner) : first_with(job, JOB_CHECK_FAILED);
    take_over(job, kept ? kept : subagent_find(job, 1));
    job_forget_subagents(job);
}
