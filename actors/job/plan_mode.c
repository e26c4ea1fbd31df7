#include "actors/job/plan_mode.h"

#include "actors/job/internal.h"
#include "store/job/settings.h"

bool plan_mode_is_on(const struct job *job)
{
    const struct subagent_handoff *handoff = job->request->handoff;
    return handoff ? handoff->is_in_plan_mode : settings_is_plan_mode(&job->state.spec);
}

void plan_mode_end(struct job *job)
{
    cJSON *change = cJSON_CreateObject();
    json_set_string(change, "mode", "work");
    job_record(job, EVENT_SETTINGS, change);
}

bool plan_mode_tell_model(struct job *job)
{
    bool is_on = plan_mode_is_on(job);
    struct buf text = {0};
    if (is_on == job->state.was_told_of_plan_mode)
        return false;
    if (is_on) {
        buf_puts(&text, "Plan mode is on. Read, search and run commands to understand the task, "
                        "but change nothing: edits are refused, and what a command changes in the "
                        "workspace is undone. Commits, ignored files and background processes "
                        "are not undone, so leave none. ");
        buf_puts(&text, settings_attached(&job->state.spec)
                            ? "When you have a plan, call " PROPOSE_PLAN_TOOL "."
                            : "Give what you found, and your plan, as your final reply.");
    } else {
        buf_puts(&text, "Plan mode is off. You can change files again.");
    }
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "text", text.data);
    json_set_bool(message, "plan_mode", is_on);
    job_record(job, EVENT_MESSAGE, message);
    buf_release(&text);
    return true;
}

int plan_mode_refuse(struct error *err)
{
    return error_set(err, ERR_DENIED, "Make it part of your plan.",
                     PLAN_MODE_REASON ", so this call was not run");
}

/* A file tool is stopped here and not by its changes, because it writes to memory and to a VM's own
 * files directly. */
int plan_mode_check_call(const struct job *job, const struct open_call *call, struct error *err)
{
    bool writes_files = call->kind->name_paths && !open_call_only_reads(call);
    if (plan_mode_is_on(job) && (writes_files || tool_has_effects(call->settings)))
        return plan_mode_refuse(err);
    return 0;
}
