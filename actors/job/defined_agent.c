#include "actors/job/defined_agent.h"

#include "actors/job/calls/client_calls.h"
#include "actors/job/internal.h"
#include "actors/job/subagents/thread_log.h"
#include "store/job/summary.h"

#define MIN_WAKE_S 1

bool defined_agent_is_set(const struct job *job)
{
    return job->state.spec.definition != NULL;
}

void defined_agent_note_request(struct job *job)
{
    if (defined_agent_is_set(job) && !job->state.is_request_open)
        job_record(job, EVENT_REQUEST, cJSON_CreateObject());
}

static bool must_reload(const struct job *job)
{
    return job->state.has_new_definition || job->prepare.is_prompt_outdated;
}

void defined_agent_before_commit(struct job *job)
{
    if (!defined_agent_is_set(job) || must_reload(job))
        return;
    struct job_facts facts = job_gather_facts(job);
    facts.has_uncommitted = false;
    if (next_step(&job->state, &facts) == NEXT_ASK_MODEL)
        defined_agent_note_request(job);
}

static void describe_call(const struct agent_config *agent, cJSON *part)
{
    const cJSON *tool = tool_find(agent->tools, json_string(part, "name", ""));
    if (!tool || json_get(part, "broken"))
        return;
    cJSON *origin = json_set(part, "origin", cJSON_CreateObject());
    json_set_string(origin, "kind", json_string(tool, "kind", ""));
    if (json_get(tool, "server")) {
        json_set_string(origin, "server", json_string(tool, "server", ""));
        json_set_string(origin, "tool", json_string(tool, "tool", ""));
    }
    if (open_call_needs_decision(agent, tool) || tool_kind_of(tool) == &client_tool)
        json_set_bool(origin, "is_judged", true);
}

void defined_agent_describe_calls(const struct job *job, cJSON *reply)
{
    cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (defined_agent_is_set(job) && part_is(part, "call"))
            describe_call(&job->agent, part);
}

static const char *cause_of_end(const struct job *job)
{
    const struct job_finish *finish = &job->finish;
    if (finish->status == JOB_LIMIT && (finish->by_budget || spending_usd_left(job) <= MIN_USD))
        return STOP_USD;
    if (finish->status == JOB_FAILED && job->state.declined)
        return "declined";
    return finish->cause;
}

void defined_agent_describe_end(const struct job *job, cJSON *end)
{
    if (!defined_agent_is_set(job))
        return;
    cJSON *stop = json_set(end, "stop", cJSON_CreateObject());
    json_set_string(stop, "cause", cause_of_end(job));
    if (job->finish.status == JOB_PARKED)
        json_set(stop, "waiting", result_waiting_calls(&job->state));
    if (job->finish.status == JOB_DONE && job->finish.has_next_message && !job->request->handoff)
        json_set_bool(stop, "continues", true);
    json_set(stop, "total", result_total_usage(&job->state));
    json_set_number(stop, "usd", job->state.spec.usd);
}

bool defined_agent_reload(struct job *job)
{
    struct error err;
    if (!must_reload(job))
        return false;
    job->prepare.is_prompt_outdated = false;
    cJSON *event = cJSON_CreateObject();
    json_set_bool(event, "reloaded", true);
    job_record(job, EVENT_SETTINGS, event);
    tool_calls_stop_tools(job);
    if (open_load_agent(job, &err) < 0)
        job_end(job, JOB_PARKED, err.cause);
    return true;
}

/* The policy's decision on any other call is left until it is due, since an earlier call may change
 * what its paths mean. */
bool defined_agent_ask_ahead(struct job *job)
{
    struct open_call call = {0};
    while (defined_agent_is_set(job) && open_call_next(&call, &job->state, &job->agent)) {
        bool will_wait = call.kind == &client_tool || json_bool(call.settings, "asks", false);
        if (!will_wait || client_calls_was_asked(&call))
            continue;
        if (call.approval == APPROVAL_UNDECIDED) {
            approval_ask_policy(job, &call);
            return true;
        }
        if (client_calls_ask(job, &call))
            return true;
    }
    return false;
}

void defined_agent_plan_wake(struct job *job)
{
    const cJSON *vm = agent_config_vm(&job->agent, job->agent.vm_name);
    if (defined_agent_is_set(job) && job->vms.actors.count)
        job->request->wake_s = MAX(json_number(vm, "idle_s", DEFAULT_IDLE_S), MIN_WAKE_S);
}

void defined_agent_free_vms(struct job *job)
{
    struct error err;
    if (job->state.status == JOB_PARKED)
        thread_log_free_vms(job);
    if (job->state.status != JOB_PARKED || !vms_were_adopted(&job->vms) ||
        open_load_agent(job, &err) < 0)
        return;
    job->finish.frees_vms = true;
    vms_adopt(job);
}
