/* The job's loop: check the limits, ask the model, run the tools, record what happened, repeat.
 * next_step.c chooses each step, and take_step below passes it to the part that carries it out. */
#include "actors/job/internal.h"

#include <unistd.h>

#include "actors/budget/budget.h"
#include "actors/job/calls/result_instructions.h"
#include "actors/job/conclude.h"
#include "actors/job/inbox.h"
#include "actors/job/mounted_files.h"
#include "actors/job/rebase.h"
#include "actors/job/rubric/evaluation.h"
#include "actors/job/subagents/best_of_n.h"
#include "actors/job/subagents/handoff.h"
#include "actors/job/turn/messages.h"
#include "actors/job/turn/reload_conversation.h"
#include "actors/job/vms/commits.h"
#include "actors/job/vms/lost_work.h"
#include "actors/log_writer/log_writer.h"
#include "actors/model/model.h"
#include "actors/tools/policy/policy.h"
#include "base/file.h"

static void end_for_step(struct job *job, enum job_step step, const struct job_facts *facts)
{
    if (step == NEXT_END_AS_BEFORE)
        job_end(job, job->state.earlier_end.status, job->state.earlier_end.reason);
    else if (step == NEXT_END_DECLINED)
        conclude_declined(job);
    else if (step == NEXT_END_CHECK_FAILED)
        job_end(job, JOB_CHECK_FAILED, "the check still fails; `reins logs` has its output");
    else
        limits_end_job(job, next_limit(&job->state, facts));
}

/* Returns false if there is nothing to do until a message arrives. */
static bool take_step(struct job *job, enum job_step step, const struct job_facts *facts)
{
    switch (step) {
    case NEXT_WAIT:
        return false;
    case NEXT_COMMIT:
        defined_agent_before_commit(job);
        job_log_commit(job);
        prepare_during_commit(job);
        break;
    case NEXT_VM_UPKEEP:
        vm_upkeep_step(job);
        break;
    case NEXT_PREPARE:
        prepare_step(job);
        break;
    case NEXT_RUN_TRIES:
        best_of_n_step(job);
        break;
    case NEXT_RESTORE_SECRETS:
        redacted_writes_restore(job);
        break;
    case NEXT_DELIVER_MESSAGE:
        messages_deliver_from_person(job);
        break;
    case NEXT_DELIVER_NOTES:
        messages_deliver_notes(job);
        break;
    case NEXT_NUDGE:
        messages_nudge(job);
        break;
    case NEXT_WARN_OF_REPEATS:
        messages_warn_of_repeats(job);
        break;
    case NEXT_COMPACT:
        turn_compact(job);
        break;
    case NEXT_ASK_MODEL:
        turn_ask_model(job);
        break;
    case NEXT_RUN_TOOLS:
        tool_calls_step(job);
        break;
    case NEXT_CONCLUDE:
        conclude_step(job);
        break;
    case NEXT_RUN_GRADER:
        evaluation_step(job);
        break;
    case NEXT_END_AS_BEFORE:
    case NEXT_END_DECLINED:
    case NEXT_END_CHECK_FAILED:
    case NEXT_END_AT_LIMIT:
        end_for_step(job, step, facts);
        break;
    case NEXT_CLOSE_CALLS:
        tool_calls_close(job);
        break;
    case NEXT_RECORD_END:
        finish_record_end(job);
        break;
    case NEXT_EXPORT:
        finish_export(job);
        break;
    case NEXT_DISCARD:
        finish_discard(job);
        break;
    }
    return true;
}

void job_advance(struct job *job)
{
    while (job->phase > PHASE_OPENING && job->phase < PHASE_EXPORTING) {
        if (phase_is_working(job->phase))
            job_set_phase(job, phase_from_state(&job->state));
        struct job_facts facts = job_gather_facts(job);
        enum job_step step = next_step(&job->state, &facts);
        if (!mounted_files_update(job, step) && !take_step(job, step, &facts))
            return;
    }
}

void job_set_phase(struct job *job, enum job_phase phase)
{
    if (phase == job->phase)
        return;
    /* This would be a bug, but one job's bug must not abort the process that runs the others. */
    if (!phase_can_follow(job->phase, phase))
        log_error("the phase \"%s\" should not follow \"%s\"", phase_name(phase),
                  phase_name(job->phase));
    log_debug("phase: %s -> %s", phase_name(job->phase), phase_name(phase));
    job->phase = phase;
}

struct job_facts job_gather_facts(const struct job *job)
{
    return (struct job_facts){
        .phase = job->phase,
        .agent = &job->agent,
        .is_committing = job_log_is_committing(&job->log),
        .has_uncommitted = job_log_has_uncommitted(&job->log) ||
                           (trace_needs_commit(&job->trace) && !job_log_has_failed(&job->log)),
        .is_waiting = job->awaited_count || subagents_are_running(&job->subagents) ||
                      prepare_is_taking_base(&job->prepare),
        .has_vm_upkeep = vm_upkeep_is_due(job),
        .may_have_redacted = redacted_writes_are_possible(job),
        .seconds_left = limits_seconds_left(job),
        .usd_left = spending_usd_left(job),
        .is_parking = finish_status(&job->finish) == JOB_PARKED,
        .is_discarded = finish_is_discarding(&job->finish),
        .has_terminal = vm_upkeep_has_terminal(&job->upkeep)};
}

void job_await(struct job *job, uint64_t request)
{
    *PUSH(job->awaited, job->awaited_count) = request;
}

void job_await_model(struct job *job, uint64_t request)
{
    job->model_request = request;
    job_await(job, request);
}

static bool stop_awaiting(struct job *job, uint64_t request)
{
    for (size_t i = 0; i < job->awaited_count; i++) {
        if (job->awaited[i] == request) {
            job->awaited[i] = job->awaited[--job->awaited_count];
            return true;
        }
    }
    return false;
}

bool job_received(struct job *job, const struct message *reply)
{
    if (stop_awaiting(job, reply->id))
        return true;
    if (reply->err)
        log_failure(LOG_DEBUG, reply->err, "ignored the reply to \"%s\"", reply->topic->name);
    return false;
}

bool job_is_idle(const struct job *job)
{
    return !job->awaited_count ||
           (job->awaited_count == 1 && job->awaited[0] == job->model_request);
}

void job_cancel_awaited(struct job *job)
{
    for (size_t i = 0; i < job->awaited_count; i++)
        actor_cancel(job->awaited[i]);
}

void job_abandon_awaited(struct job *job)
{
    bool waits_for_model = stop_awaiting(job, job->model_request);
    job->awaited_count = 0;
    if (waits_for_model)
        job_await(job, job->model_request);
}

static void release_request(void *body)
{
    struct job_request *request = body;
    char *texts[] = {request->key,         request->clone_url, request->out,
                     request->skip,        request->unwritten, request->outage,
                     request->terminal_vm, request->refusal};
    if (request->terminal_socket)
        close(request->terminal_socket);
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    free(request->budgets.ids);
    list_release(&request->retry);
    list_release(&request->webhooks);
    handoff_free(request->handoff);
    job_spec_free(request->spec);
    cJSON_Delete(request->result);
    cJSON_Delete(request->stats);
}

void terminal_request_release(void *body)
{
    struct terminal_request *terminal = body;
    if (terminal->key)
        close_fd(&terminal->socket);
    free(terminal->key);
    free(terminal->vm);
}

const struct topic job_run = {"run job", release_request};
const struct topic job_stop = {"stop job", NULL};
const struct topic job_attach = {"attach terminal to job", terminal_request_release};

static void release(void *self)
{
    struct job *job = self;
    state_release(&job->state);
    agent_config_release(&job->agent);
    free(job->awaited);
    job_log_release(&job->log);
    list_release(&job->owner_groups);
    free(job->spending.asked_model);
    turn_release(&job->turn);
    live_release(job);
    tool_calls_release(&job->calls);
    tool_servers_release(&job->servers);
    vault_access_release(&job->vaults);
    vm_file_calls_release(&job->file_calls);
    background_exits_release(&job->exits);
    subagents_release(&job->subagents);
    vms_release(&job->vms);
    vm_upkeep_release(&job->upkeep);
    redacted_writes_release(&job->redacted);
    secret_scan_release(&job->secret_scan);
    trace_release(&job->trace);
    finish_release(&job->finish);
    grading_release(&job->grading);
}

actor_id job_spawn(struct actor *parent, const struct services *services)
{
    /* The runtime searches in order, so the routes that every turn takes come first. */
    static const struct route routes[] = {
        {MESSAGE_NOTE, &model_event, turn_on_model_event},
        {MESSAGE_REPLY, &log_writer_append, job_log_on_committed},
        {MESSAGE_REPLY, &model_ask, turn_on_model_reply},
        {MESSAGE_REPLY, &tool_run, tool_calls_on_reply},
        {MESSAGE_NOTE, &vm_output, live_on_output},
        {MESSAGE_REPLY, &policy_evaluate, approval_on_decision},
        {MESSAGE_REPLY, &budget_reserve, spending_on_budget_reply},
        {MESSAGE_REPLY, &budget_charge, spending_on_budget_reply},

        {MESSAGE_REQUEST, &job_run, open_on_run},
        {MESSAGE_REPLY, &open_topic, open_on_opened},
        {MESSAGE_REPLY, &prepare_base_topic, prepare_on_base},
        {MESSAGE_REPLY, &tool_list_offers, tool_servers_on_listed},
        {MESSAGE_REPLY, &prepare_prompt_topic, prepare_on_prompt_sources},
        {MESSAGE_REPLY, &rebase_topic, rebase_on_done},

        {MESSAGE_REPLY, &reload_conversation_topic, reload_conversation_on_done},
        {MESSAGE_REPLY, &result_instructions_topic, result_instructions_on_found},
        {MESSAGE_REPLY, &redacted_writes_topic, redacted_writes_on_restored},
        {MESSAGE_REPLY, &job_run, subagents_on_reply},
        {MESSAGE_NOTE, &log_writer_inbox, inbox_on_message},
        {MESSAGE_TIMER, &limits_deadline, limits_on_deadline},
        {MESSAGE_TIMER, &evaluation_heartbeat, evaluation_on_heartbeat},

        {MESSAGE_REPLY, &vm_run, vms_on_reply},
        {MESSAGE_REPLY, &vm_end, vms_on_ended},
        {MESSAGE_REPLY, &vm_suspend, vms_on_ended},
        {MESSAGE_NOTE, &vm_exited, background_exits_on_note},
        {MESSAGE_NOTE, &vm_started, trace_on_vm_started},
        {MESSAGE_REQUEST, &bus_backlog, live_on_backlog},
        {MESSAGE_NOTE, &vm_event, vm_upkeep_on_event},
        {MESSAGE_REQUEST, &job_attach, vm_upkeep_on_attach},

        {MESSAGE_NOTE, &job_stop, finish_on_stop},
        {MESSAGE_REPLY, &lost_work_save_topic, lost_work_on_unfinished_saved},
        {MESSAGE_REPLY, &commits_topic, commits_on_read},
        {MESSAGE_REPLY, &secret_scan_topic, secret_scan_on_done},
        {MESSAGE_REPLY, &publish_step_topic, publish_step_on_done},
        {MESSAGE_REPLY, &finish_export_topic, finish_on_exported},
        {MESSAGE_REPLY, &finish_discard_topic, finish_on_discarded},
        {0}};
    static const struct actor_kind kind = {"job", sizeof(struct job), routes, release};
    struct job *job = actor_spawn(&kind, parent);
    job->services = services;
    return job->actor.id;
}
