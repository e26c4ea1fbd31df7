/* Work that changes hands: what a subagent is handed when it opens and hands back when it leaves,
 * and a finished job's passing to the next agent. */
#include "actors/job/internal.h"
#include "store/job/follow_up.h"
#include "store/job/summary.h"

void subagent_handoff_free(struct subagent_handoff *down)
{
    if (!down)
        return;
    cJSON_Delete(down->base);
    cJSON_Delete(down->answer);
    cJSON_Delete(down->question);
    view_release(&down->view);
    view_release(&down->began);
    cJSON_Delete(down->saved);
    list_release(&down->left_out);
    tree_drop(down->flagged);
    free(down->follow_up);
    free(down->briefing);
    free(down->text);
    free(down);
}

bool job_is_handed_more(const struct job *job)
{
    const struct subagent_handoff *down = job->order->down;
    return down && !down->cancels && down->number > job->state.handed_number;
}

void job_take_handed(struct job *job)
{
    const struct subagent_handoff *down = job->order->down;
    struct job_state *state = &job->state;
    if (!job_is_handed_more(job))
        return;
    if (!state->base) {
        state->view.base = tree_retain(down->view.base);
        job_record(job, EVENT_BASE, cJSON_Duplicate(down->base, true));
    }
    cJSON *event = cJSON_CreateObject();
    struct tree *delta = view_difference(&state->view, &down->view);
    json_set(event, "changes", tree_to_json(delta));
    json_set_number(event, "handed", down->number);
    if (down->view.changes && !state->handed)
        json_set_string(event, "note",
                        "The changes that `git status` shows at first are the work of the agent "
                        "that started you. Do not undo them.");
    job_record(job, EVENT_CHANGES, event);
    if (down->briefing)
        job_record_text(job, EVENT_MESSAGE, down->briefing);
    if (down->follow_up)
        job_record_text(job, EVENT_STEER, down->follow_up);
    tree_drop(delta);
}

void job_hand_over(struct job *job)
{
    const struct config *config = job->services->config;
    const char *agent = json_string(job->preset, "then", "");
    const char *model =
        json_string(config_entry(config, "agents", agent), "model", job->state.model);
    cJSON *next = cJSON_CreateObject();
    char *briefing = follow_up_briefing(&job->state);
    struct error err;
    json_set_string(next, "agent", agent);
    json_set_string(next, "model", model);
    json_set_string(next, "model_name",
                    json_string(config_entry(config, "models", model), "model", "replay"));
    json_set_string(next, "text", briefing);
    free(briefing);
    job_record(job, EVENT_NEXT, next);
    MAP_EACH(tool, &job->tools)
        actor_stop(*(actor_id *)tool->value);
    map_release(&job->tools, free);
    job_take_up_preset(job, &err);
    job_start_clock(job);
    if (job->preset)
        job_check_prices(job);
    else
        job_end(job, JOB_PARKED, err.cause);
}

void job_hand_back(struct job *job)
{
    struct subagent_handoff *down = job->order->down;
    const struct job_state *state = &job->state;
    view_release(&down->view);
    down->has_begun = state->handed_number == down->number;
    if (!down->has_begun)
        return;
    down->flagged = tree_retain(state->flagged);
    down->view = view_copy(&state->view);
    down->began = view_copy(&(struct view){state->view.base, state->handed});
    down->saved = saved_work_for_parent(&state->saved_work);
    list_extend(&down->left_out, &state->left_out);
    down->usage = state->usage_since_handed;
    down->text = xstrdup(state->answer);
    down->question = result_question(state);
}
