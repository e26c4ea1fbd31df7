#include "actors/job/subagents/handoff.h"

#include "actors/job/internal.h"
#include "store/job/summary.h"

bool handoff_has_new_work(const struct job *job)
{
    const struct subagent_handoff *handoff = job->request->handoff;
    return handoff && !handoff->cancels && handoff->number > job->state.handed_number;
}

void handoff_take_work(struct job *job)
{
    const struct subagent_handoff *handoff = job->request->handoff;
    struct job_state *state = &job->state;
    if (!handoff_has_new_work(job))
        return;
    if (!state->base) {
        state->view.base = tree_retain(handoff->view.base);
        job_record(job, EVENT_BASE, cJSON_Duplicate(handoff->base, true));
    }
    cJSON *event = cJSON_CreateObject();
    struct tree *changes = view_difference(&state->view, &handoff->view);
    json_set(event, "changes", tree_to_json(changes));
    json_set_number(event, "handed", handoff->number);
    json_set(event, "sandboxes", cJSON_Duplicate(handoff->sandboxes, true));
    if (view_changes_workspace(&handoff->view) && !state->handed)
        json_set_string(event, "note",
                        "The changes that `git status` shows at first are the work of the agent "
                        "that started you. Do not undo them.");
    job_record(job, EVENT_CHANGES, event);
    if (handoff->briefing)
        job_record_text(job, EVENT_MESSAGE, handoff->briefing);
    if (handoff->follow_up)
        job_record_text(job, EVENT_STEER, handoff->follow_up);
    tree_drop(changes);
}

void handoff_follow_parent(struct job *job)
{
    const struct subagent_handoff *handoff = job->request->handoff;
    if (!handoff)
        return;
    if (handoff->cancels)
        job_end(job, JOB_CANCELLED, STOPPED_BY_PARENT);
    else
        spending_check_prices(job);
    if (handoff->approval)
        approval_take_answer(job, cJSON_Duplicate(handoff->approval, true));
    const cJSON *given;
    cJSON_ArrayForEach(given, handoff->answers) {
        cJSON *answer = cJSON_Duplicate(given, true);
        cJSON_DeleteItemFromObjectCaseSensitive(answer, "job");
        approval_take_answer(job, answer);
    }
}

static cJSON *copy_of_open_call(const struct job_state *state, const char *id)
{
    const cJSON *call = state_open_call(state, NULL);
    while (call && !streq(json_string(call, "id", ""), id))
        call = state_open_call(state, call);
    return cJSON_Duplicate(call, true);
}

static cJSON *describe_stop(const struct job_state *state)
{
    cJSON *stop = cJSON_CreateObject(), *entry;
    if (state->declined && state->status == JOB_FAILED)
        json_set_string(stop, "cause", "declined");
    else if (state->ended_by_usd)
        json_set_string(stop, "cause", STOP_USD);
    cJSON *waiting = json_set(stop, "waiting", result_waiting_calls(state));
    cJSON_ArrayForEach(entry, waiting)
        json_set(entry, "part", copy_of_open_call(state, json_string(entry, "call", "")));
    return stop;
}

void handoff_return_work(struct job *job)
{
    struct subagent_handoff *handoff = job->request->handoff;
    const struct job_state *state = &job->state;
    view_release(&handoff->view);
    handoff->is_ungradable = state->is_ungradable;
    handoff->ended_by_budget = state->ended_by_budget;
    handoff->has_begun = state->handed_number == handoff->number;
    if (!handoff->has_begun)
        return;
    cJSON_Delete(handoff->sandboxes);
    handoff->sandboxes = state_sandboxes(state);
    handoff->flagged = tree_retain(state->flagged);
    handoff->view = view_copy(&state->view);
    handoff->began = view_copy(&(struct view){.base = state->view.base, .changes = state->handed});
    handoff->saved = saved_work_for_parent(&state->saved_work);
    handoff->commits = cJSON_Duplicate(state->commits, true);
    list_extend(&handoff->left_out, &state->left_out);
    list_extend(&handoff->warnings, &state->warnings);
    handoff->usage = state->usage_since_handed;
    handoff->answer = xstrdup(state->answer);
    handoff->question = result_question(state);
    handoff->verdict = cJSON_Duplicate(state->verdict, true);
    if (state->spec.definition)
        handoff->stop = describe_stop(state);
}

void handoff_free(struct subagent_handoff *handoff)
{
    if (!handoff)
        return;
    cJSON_Delete(handoff->base);
    cJSON_Delete(handoff->sandboxes);
    cJSON_Delete(handoff->approval);
    cJSON_Delete(handoff->question);
    cJSON_Delete(handoff->saved);
    cJSON_Delete(handoff->commits);
    cJSON_Delete(handoff->verdict);
    cJSON_Delete(handoff->answers);
    cJSON_Delete(handoff->stop);
    view_release(&handoff->view);
    view_release(&handoff->began);
    list_release(&handoff->left_out);
    list_release(&handoff->warnings);
    tree_drop(handoff->flagged);
    free(handoff->follow_up);
    free(handoff->briefing);
    free(handoff->answer);
    free(handoff);
}
