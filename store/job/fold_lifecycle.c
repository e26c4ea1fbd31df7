/* The events that start, end, resume or fork a job, or pass it to another agent. */
#include "store/job/fold.h"
#include "store/job/model_commits.h"
#include "store/job/published.h"
#include "store/job/settings.h"
#include "store/job/spec.h"
#include "store/job/trial.h"

void state_add_warning(struct job_state *state, const char *text)
{
    if (text && state->warnings.count < MAX_NOTED)
        list_add_once(&state->warnings, text);
}

static void drop_warnings(struct job_state *state, const char *prefix)
{
    struct list earlier = state->warnings;
    state->warnings = (struct list){0};
    for (size_t i = 0; i < earlier.count; i++)
        if (!starts_with(earlier.items[i], prefix))
            state_add_warning(state, earlier.items[i]);
    list_release(&earlier);
}

bool fold_start(struct job_state *state, cJSON *data)
{
    struct job_state fresh = {.model = xstrdup(json_string(data, "model", "")),
                              .model_name = xstrdup(json_string(data, "model_name", "")),
                              .earlier_usd = state->earlier_usd + state->usage.usd,
                              .inbox_done = state->inbox_done,
                              .rewrites = state->rewrites + 1};
    state_release(state);
    *state = fresh;
    list_add(&state->roots, "/workspace");
    job_spec_from_json(&state->spec, data);
    state->spec.attempt = MAX(state->spec.attempt, 1);
    if (job_spec_user_folder(&state->spec))
        list_add(&state->roots, job_spec_user_folder(&state->spec));
    rubric_note_message(&state->rubric, state->spec.rubric, or_empty(state->spec.task));
    state_add_task(state);
    state->needs_task = !state->spec.task;
    return false;
}

bool fold_next(struct job_state *state, cJSON *data)
{
    if (!state->spec.first_agent)
        string_set(&state->spec.first_agent, or_empty(state->spec.agent));
    string_set(&state->spec.agent, json_string(data, "agent", ""));
    string_set(&state->spec.model, json_string(data, "model", ""));
    string_set(&state->next_model, NULL);
    fold_model(state, data);
    replace_json(&state->prompt, NULL);
    state_clear_conversation(state);
    state_add_task(state);
    state_add_message(state, "harness", json_string(data, "text", ""));
    map_release(&state->vms, vm_sync_state_free);
    map_release(&state->processes, free);
    map_release(&state->subagents, NULL);
    versions_release(&state->seen);
    string_set(&state->plan, NULL);
    state->checks_failed = 0;
    state->repeats = 0;
    state->last_tokens = 0;
    state->turns_before = state->turns;
    state->seconds_before = json_number(data, "seconds", 0);
    return false;
}

bool fold_limit(struct job_state *state, cJSON *data)
{
    state->spec.usd = json_number(data, "usd", 0);
    return false;
}

bool fold_warning(struct job_state *state, cJSON *data)
{
    state_add_warning(state, json_string(data, "text", ""));
    return false;
}

bool fold_publish(struct job_state *state, cJSON *data)
{
    const cJSON *warning;
    drop_warnings(state, NOT_PUBLISHED);
    cJSON_ArrayForEach(warning, json_get(data, "warnings"))
        state_add_warning(state, warning->valuestring);
    published_fold(state, data);
    replace_json(&state->published, data);
    return true;
}

bool fold_end(struct job_state *state, cJSON *data)
{
    recovery_undo(state);
    state->status = job_status_get(data);
    if (state->status == JOB_UNKNOWN)
        state->status = JOB_FAILED;
    string_set(&state->reason, json_string(data, "reason", NULL));
    string_set(&state->parked_on, json_string(data, "asks", NULL));
    /* Parking does not end a round, because a job that was parked must give the same zip as one
     * that was not. */
    if (state_has_ended(state)) {
        *PUSH(state->rounds, state->round_count) = tree_retain(state->view.changes);
        replace_json(&state->rebase, NULL);
        state->earlier_end.is_set = false;
        MAP_EACH(item, &state->vms)
            ((struct vm_sync_state *)item->value)->may_have_new_commits = false;
    }
    state->ended_by_budget = json_bool(data, "budget", false);
    state->ended_by_usd = streq(json_string(json_get(data, "stop"), "cause", NULL), STOP_USD);
    state->is_ungradable = json_bool(data, "ungraded", false);
    state->inbox_done = MAX(state->inbox_done, json_count(data, "mail", 0));
    return false;
}

void state_begin_round(struct job_state *state)
{
    state->turns_before = state->turns;
    state->seconds_before = state->seconds;
    state->earlier_end.is_set = false;
    saved_work_begin_round(&state->saved_work);
    drop_warnings(state, SCAN_FAILED);
}

bool fold_resume(struct job_state *state, cJSON *data)
{
    if (json_bool(data, "only_compacts", false) || json_bool(data, "only_grades", false)) {
        state->earlier_end.is_set = true;
        state->earlier_end.by_budget = state->ended_by_budget;
        state->earlier_end.status = state->status;
        string_set(&state->earlier_end.reason, state->reason);
        state->seconds_before = state->seconds;
    }
    state->status = JOB_RUNNING;
    string_set(&state->reason, NULL);
    if (json_bool(data, "afresh", false))
        state_begin_round(state);
    return false;
}

/* The copied events belong to the original job, and their cost was counted there. */
bool fold_fork(struct job_state *state, cJSON *data)
{
    state->usage = (struct usage){.unpriced = state->usage.unpriced};
    state->turns_before = state->turns;
    state->seconds = 0;
    state->seconds_before = 0;
    state->inbox_done = 0;
    settings_detach(&state->spec);
    trial_keep_only_vm(&state->spec);
    drop_warnings(state, SCAN_FAILED);
    saved_work_begin_round(&state->saved_work);
    replace_json(&state->published, NULL);
    model_commits_mark_published(state->commits, NULL);
    tree_set(&state->published_changes, NULL);
    string_set(&state->published_answer, NULL);
    replace_json(&state->spec.publish, NULL);
    replace_json(&state->spec.requested_by, NULL);
    map_release(&state->subagents, NULL);
    string_set(&state->spec.parent, NULL);
    state->rubric.is_grading = false;
    threads_release(&state->threads);
    versions_release(&state->seen); /* /memories/me may belong to another user now */
    replace_json(&state->pending_messages, NULL);
    string_set(&state->spec.out, json_string(data, "out", NULL));
    string_set(&state->spec.fingerprint, json_string(data, "fingerprint", ""));
    state->spec.attempt = 1;
    string_set(&state->spec.account, json_string(data, "account", NULL));
    if (json_bool(data, "is_another_owners", false) ||
        !streq(state->spec.owner, json_string(data, "owner", NULL)))
        string_set(&state->spec.instructions, json_string(data, "instructions", NULL));
    if (json_get(data, "effort"))
        string_set(&state->spec.effort, json_string(data, "effort", ""));
    if (json_get(data, "effort") && state->prompt)
        json_set_string(state->prompt, "effort", json_string(data, "effort", ""));
    string_set(&state->spec.owner, json_string(data, "owner", NULL));
    return false;
}
