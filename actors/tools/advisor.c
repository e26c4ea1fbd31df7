/* advisor: asks another model, which runs as a subagent with no tools. See config/roster.h. */
#include "actors/tools/tool.h"
#include "base/text.h"
#include "store/job/threads.h"

static const char definition[] =
    "{\"description\":\"Ask a stronger model for advice: on a plan, when you are stuck, or before "
    "you finish. It sees your task and your question, but not your conversation or your files.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"question\"],\"properties\":{"
    "\"question\":{\"type\":\"string\",\"minLength\":1,\"description\":"
    "\"With all that it needs to know: what you have found, tried and plan to do.\"}}}}";

static int plan_subagent(const cJSON *arguments, const cJSON *settings,
                         const struct subagent_caller *caller, struct subagent_plan *plan,
                         struct error *err)
{
    (void)settings;
    (void)caller;
    (void)err;
    *plan = (struct subagent_plan){.prompt = json_string(arguments, "question", ""),
                                   .agent = ADVISOR_NAME,
                                   .is_advisor = true};
    return 0;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    (void)err;
    const struct subagent_outcome *outcome = call->subagent;
    json_set_string(call->extra, "job", outcome->job_id);
    if (outcome->status == JOB_DONE && outcome->answer) {
        text_cap(&call->text, outcome->answer, strlen(outcome->answer), call->max_bytes);
        return 0;
    }
    buf_printf(&call->text, "The advisor gave no advice (%.500s). Continue without it.",
               or_default(outcome->reason, job_status_name(outcome->status)));
    json_set_bool(call->extra, "error", true);
    return 0;
}

const struct tool_kind advisor_tool = {.name = "advisor",
                                       .definition = definition,
                                       .subject = "question",
                                       .max_bytes = 30000,
                                       .plan_subagent = plan_subagent,
                                       .run = run};
