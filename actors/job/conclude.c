#include "actors/job/conclude.h"

#include "actors/job/internal.h"
#include "actors/job/plan_mode.h"
#include "actors/job/rubric/evaluation.h"
#include "actors/job/vms/lost_work.h"
#include "store/job/follow_up.h"

static void record_next_agent(struct job *job)
{
    const struct config *config = job->services->config;
    const char *agent = job->agent.next_agent;
    const char *model =
        json_string(config_entry(config, "agents", agent), "model", job->state.model);
    cJSON *next = cJSON_CreateObject();
    char *briefing = follow_up_briefing(&job->state);
    json_set_string(next, "agent", agent);
    json_set_string(next, "model", model);
    json_set_string(next, "model_name",
                    json_string(config_entry(config, "models", model), "model", "replay"));
    json_set_string(next, "text", briefing);
    free(briefing);
    job_record(job, EVENT_NEXT, next);
}

/* The next agent has its own VMs and tools. */
static void hand_over(struct job *job)
{
    struct error err;
    if (vms_end_all(job, false))
        return;
    record_next_agent(job);
    tool_calls_stop_tools(job);
    if (open_load_agent(job, &err) < 0) {
        job_end(job, JOB_PARKED, err.cause);
        return;
    }
    limits_set_deadline(job);
    spending_check_prices(job);
}

void conclude_step(struct job *job)
{
    if (job->state.spec.is_grader) { /* its files are not kept */
        job_end(job, JOB_DONE, NULL);
        return;
    }
    if (vms_collect(job) || vms_apply_ignore_rules(job) || lost_work_tell_model(job) ||
        lost_work_save_unfinished(job))
        return;
    /* A plan has nothing to check or to hand over, and the model could not fix a failure. */
    switch (plan_mode_is_on(job) ? next_conclusion_by_rubric(&job->state)
                                 : next_conclusion(&job->state, &job->agent)) {
    case CONCLUSION_WORK_WAS_LOST:
        job_end(job, JOB_FAILED,
                "the overlay is empty, and work was left outside it. The warnings say where; "
                "`reins send` can ask for it again");
        break;
    case CONCLUSION_RUN_CHECK:
        check_start(job);
        break;
    case CONCLUSION_HAND_OVER:
        hand_over(job);
        break;
    case CONCLUSION_EVALUATE:
        evaluation_begin(job);
        break;
    case CONCLUSION_RUBRIC_UNMET:
        evaluation_end_unmet(job);
        break;
    case CONCLUSION_DONE:
        job_end(job, JOB_DONE, NULL);
        break;
    }
}

void conclude_declined(struct job *job)
{
    const char *why = job->state.decline_reason ? job->state.decline_reason : job->state.answer;
    struct buf reason = {0};
    buf_puts(&reason, "the model declined the task");
    if (why)
        buf_printf(&reason, ": %.500s", why);
    job_end(job, JOB_FAILED, reason.data);
    buf_release(&reason);
}
