/* No call runs before the policy has allowed it, or a person whom the policy asks. Each decision
 * and each answer is in the log first, so neither is asked for twice. */
#include "actors/job/internal.h"
#include "actors/tools/policy/policy.h"
#include "store/job/summary.h"

static const cJSON *rules_of(const struct job *job)
{
    return json_get(job->preset, "policy");
}

static const char *verdict_on(const cJSON *call)
{
    return json_string(json_get(call, "decision"), "then", NULL);
}

bool job_call_is_cleared(const struct job *job, const cJSON *call)
{
    return verdict_on(call) ? streq(verdict_on(call), "allow") : !cJSON_GetArraySize(rules_of(job));
}

static void submit(struct job *job, const cJSON *call, const cJSON *settings)
{
    const cJSON *spec = job->state.spec;
    struct policy_case *c = NEW(struct policy_case);
    *c = (struct policy_case){.store = job->services->store,
                              .rules = cJSON_Duplicate(rules_of(job), true),
                              .facts = cJSON_CreateObject(),
                              .call = job_new_tool_call(job, call)};
    c->call->kind = tool_kind_of(settings);
    /* A rule must see the values that the tool will use. */
    c->definition = tool_definition(settings);
    struct error refusal; /* the tool will give the same one */
    tool_check_arguments(settings, NULL, c->call->arguments, &refusal);
    if (job_call_is_task(job, call) && !json_get(c->call->arguments, "agent") &&
        !json_get(c->call->arguments, "id"))
        json_set_string(c->call->arguments, "agent", job_default_subagent(job, settings));
    json_set_string(c->facts, "job", job_id_of(job->order->key));
    json_set_string(c->facts, "owner", json_string(spec, "owner", NULL));
    json_set_string(c->facts, "agent", json_string(spec, "agent", NULL));
    json_set_string(c->facts, "project", result_project(spec));
    json_set_string(c->facts, "tool", json_string(settings, "name", ""));
    json_set_string(c->facts, "call", json_string(call, "id", ""));
    if (!job->policy)
        job->policy = policy_spawn(&job->actor);
    job_await(job, actor_ask(&job->actor, job->policy, &policy_judge, c));
}

static bool only_reads(const struct job *job, const cJSON *call)
{
    const cJSON *settings = job_tool_settings(job, call);
    return settings && tool_only_reads(settings) && !json_get(call, "broken");
}

/* Reads or tasks that will run side by side are judged together, since none changes what another's
 * arguments mean. */
static void submit_all(struct job *job, const cJSON *call)
{
    bool (*is_alike)(const struct job *, const cJSON *) =
        job_call_is_task(job, call) ? job_call_is_task : only_reads;
    bool goes_on = is_alike(job, call);
    do {
        if (!verdict_on(call))
            submit(job, call, job_tool_settings(job, call));
        call = state_open_call(&job->state, call);
    } while (goes_on && call && is_alike(job, call) && job->awaited_count < READS_AT_ONCE);
}

static void tell_of_denial(struct job *job, const cJSON *call)
{
    const cJSON *decision = json_get(call, "decision");
    const char *reason = json_string(decision, "reason", NULL);
    struct error err;
    error_fill(&err, ERR_DENIED, "Do not look for another way to do the same.",
               "this call was denied by %s, and was not run%s%.1200s",
               json_get(decision, "approved") ? "a person" : "the policy", reason ? ": " : "",
               reason ? reason : "");
    job_record_error(job, call, &err, NULL);
}

/* The reason goes to webhooks, so it leaves out the call's arguments. */
static void wait_for_person(struct job *job, const cJSON *call)
{
    char *reason = xformat("waits for approval of a %s call", json_string(call, "name", ""));
    job_end(job, JOB_PARKED, reason);
    free(reason);
}

void job_clear_calls(struct job *job)
{
    const cJSON *call = state_open_call(&job->state, NULL);
    const char *verdict = verdict_on(call);
    if (job_call_is_cleared(job, call) || !job_tool_settings(job, call) ||
        json_get(call, "broken")) {
        job_start_calls(job);
        return;
    }
    job->inherited_call = false;
    if (!verdict)
        submit_all(job, call);
    else if (streq(verdict, "ask"))
        wait_for_person(job, call);
    else
        tell_of_denial(job, call);
}

void job_on_decision(void *self, struct message *reply)
{
    struct job *job = self;
    struct policy_case *c = reply->body;
    if (!job_received(job, reply))
        return;
    if (reply->err) {
        job_end_by_error(job, reply->err);
    } else {
        job_record(job, EVENT_DECISION, c->decision);
        c->decision = NULL;
    }
    job_advance(job);
}

void job_take_answer(struct job *job, cJSON *answer)
{
    cJSON *question = result_question(&job->state);
    if (question && streq(json_string(answer, "id", NULL), json_string(question, "id", ""))) {
        const cJSON *call = job->state.relayed ? NULL : state_open_call(&job->state, NULL);
        json_set_string(answer, "call", json_string(call, "id", NULL));
        job_record(job, EVENT_ANSWER, answer);
    } else {
        cJSON_Delete(answer);
    }
    cJSON_Delete(question);
}
