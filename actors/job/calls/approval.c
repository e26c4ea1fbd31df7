#include "actors/job/calls/client_calls.h"
#include "actors/job/calls/results.h"
#include "actors/job/internal.h"
#include "actors/job/subagents/thread_log.h"
#include "actors/tools/policy/policy.h"
#include "store/job/summary.h"

static cJSON *facts_of(const struct job *job, const struct open_call *call)
{
    const struct job_spec *spec = &job->state.spec;
    cJSON *facts = cJSON_CreateObject();
    json_set_string(facts, "job", job_id_of(job->request->key));
    json_set_string(facts, "owner", spec->owner);
    json_set_string(facts, "agent", spec->agent);
    json_set_string(facts, "project", job_spec_project_label(spec));
    json_set_string(facts, "tool", json_string(call->settings, "name", ""));
    json_set_string(facts, "call", call->id);
    return facts;
}

/* A rule must see the values that the tool will use. */
static struct tool_call *call_as_it_would_run(const struct job *job, const struct open_call *call)
{
    struct tool_call *body = tool_calls_new_body(job, call);
    struct error refusal; /* if the call is allowed, the tool gives the model the same error */
    body->kind = call->kind;
    tool_check_arguments(call->settings, NULL, body->arguments, &refusal);
    if (call->kind->add_implied_arguments)
        call->kind->add_implied_arguments(body->arguments, call->settings, job->agent.name);
    return body;
}

void approval_ask_policy(struct job *job, const struct open_call *call)
{
    struct policy_request *request = NEW(struct policy_request);
    *request = (struct policy_request){.store = job->services->store,
                                       .rules = cJSON_Duplicate(job->agent.policy, true),
                                       .facts = facts_of(job, call),
                                       .call = call_as_it_would_run(job, call),
                                       .definition = tool_definition(call->settings)};
    if (!job->approval.policy)
        job->approval.policy = policy_spawn(&job->actor);
    job_await(job, actor_ask(&job->actor, job->approval.policy, &policy_evaluate, request));
}

static bool run_together(const struct open_call *a, const struct open_call *b)
{
    return (open_call_only_reads(a) && open_call_only_reads(b)) ||
           (open_call_is_delegated(a) && open_call_is_delegated(b));
}

/* Calls that will run at the same time are judged together, since none of them can change what the
 * arguments of another mean. */
static void ask_policy_for_group(struct job *job, const struct open_call *first)
{
    approval_ask_policy(job, first);
    for (struct open_call call = *first; open_call_next(&call, &job->state, &job->agent);) {
        if (!run_together(first, &call) || job->awaited_count >= MAX_CALLS_AT_ONCE)
            return;
        if (call.approval == APPROVAL_UNDECIDED)
            approval_ask_policy(job, &call);
    }
}

static void record_denial(struct job *job, const struct open_call *call)
{
    const cJSON *decision = json_get(call->part, "decision");
    const char *reason = json_string(decision, "reason", NULL);
    struct error err;
    error_fill(&err, ERR_DENIED, "Do not look for another way to do the same.",
               "this call was denied by %s, and was not run%s%.1200s",
               json_get(decision, "approved") ? "a person" : "the policy", reason ? ": " : "",
               reason ? reason : "");
    results_record_error(job, call, &err, NULL);
}

/* The reason goes to webhooks, so it leaves out the call's arguments. */
static void wait_for_person(struct job *job, const struct open_call *call)
{
    if (defined_agent_ask_ahead(job))
        return;
    char *reason = xformat("waits for approval of a %s call", call->name);
    job_end(job, JOB_PARKED, reason);
    free(reason);
}

void approval_step(struct job *job, const struct open_call *call)
{
    switch (call->approval) {
    case APPROVAL_UNDECIDED:
        ask_policy_for_group(job, call);
        break;
    case APPROVAL_NEEDS_PERSON:
        wait_for_person(job, call);
        break;
    case APPROVAL_DENIED:
        record_denial(job, call);
        break;
    case APPROVAL_ALLOWED:
        break;
    }
}

/* A tool's "asks" can only make the policy stricter. */
static void ask_if_tool_asks(const struct job *job, cJSON *decision)
{
    const cJSON *tool = tool_find(job->agent.tools, json_string(decision, "tool", ""));
    if (json_bool(tool, "asks", false) && streq(json_string(decision, "then", ""), "allow"))
        json_set_string(decision, "then", "ask");
}

void approval_on_decision(void *self, struct message *reply)
{
    struct job *job = self;
    struct policy_request *request = reply->body;
    if (!job_received(job, reply))
        return;
    if (reply->err) {
        job_end_by_error(job, reply->err);
    } else {
        ask_if_tool_asks(job, request->decision);
        job_record(job, EVENT_DECISION, request->decision);
        request->decision = NULL;
    }
    job_advance(job);
}

static bool takes_answer(struct job *job, const struct open_call *call, const cJSON *answer)
{
    bool is_result = json_get(answer, "kind") != NULL;
    /* A result can follow its call's approval so closely that the job has not asked for it yet. */
    if (is_result && !client_calls_was_asked(call))
        return client_calls_ask(job, call);
    return call->approval == APPROVAL_NEEDS_PERSON && is_result == client_calls_was_asked(call);
}

/* Returns false unless the answer's "call" is one that waits for it. */
static bool take_answer_to_call(struct job *job, cJSON *answer)
{
    for (struct open_call call = {0}; open_call_next(&call, &job->state, &job->agent);) {
        if (streq(call.id, json_string(answer, "call", NULL)) && takes_answer(job, &call, answer)) {
            job_record(job, EVENT_ANSWER, answer);
            return true;
        }
    }
    return false;
}

void approval_take_answer(struct job *job, cJSON *answer)
{
    if (json_get(answer, "job")) {
        thread_log_answer(job, answer);
        return;
    }
    if (take_answer_to_call(job, answer))
        return;
    cJSON *question = result_question(&job->state);
    if (question && streq(json_string(answer, "id", NULL), json_string(question, "id", ""))) {
        /* The answer to a subagent's question names no call, and is passed on to the subagent. */
        const cJSON *call = job->state.relayed ? NULL : state_open_call(&job->state, NULL);
        json_set_string(answer, "call", json_string(call, "id", NULL));
        if (json_get(question, "kind"))
            json_set_string(answer, "kind", json_string(question, "kind", ""));
        job_record(job, EVENT_ANSWER, answer);
    } else {
        log_debug("ignored an answer for a call that is not waiting");
        cJSON_Delete(answer);
    }
    cJSON_Delete(question);
}
