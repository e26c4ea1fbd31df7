#include "actors/job/internal.h"
#include "actors/job/rubric/evaluation.h"
#include "actors/job/subagents/handoff.h"
#include "actors/job/turn/requested_compaction.h"
#include "actors/job/vms/lost_work.h"
#include "store/job/export.h"
#include "store/job/summary.h"

const struct topic finish_export_topic = {"export job", export_release};
const struct topic finish_discard_topic = {"discard job", export_release};

bool job_is_ending(const struct job *job)
{
    return job->finish.status != JOB_RUNNING;
}

/* Leaves running commands to the process that resumes the job. The VMs' actors are stopped first,
 * since a stopped tool would otherwise cancel its command. Their open requests then fail with
 * errors that say nothing about the calls, so those replies are ignored. */
static void detach_from_vms(struct job *job)
{
    job_abandon_awaited(job);
    vm_upkeep_forget_terminal(&job->upkeep);
    vms_detach(&job->vms);
    tool_calls_stop_tools(job);
    check_detach(&job->check);
    job->grading.is_running = false;
}

void job_end(struct job *job, enum job_status status, const char *reason)
{
    if (job_is_ending(job))
        return;
    job->finish.status = status;
    string_set(&job->finish.reason, reason);
    /* A job that is still opening goes to this phase when it has read its log. */
    if (phase_is_working(job->phase))
        job_set_phase(job, PHASE_STOPPING);
    limits_clear_deadline(job);
    bool is_busy = !job_is_idle(job) || prepare_is_taking_base(&job->prepare);
    if (status == JOB_PARKED && (is_busy || job_log_has_failed(&job->log)))
        detach_from_vms(job);
    job_cancel_awaited(job);
    prepare_cancel(&job->prepare);
    subagents_stop_all(job, status != JOB_PARKED);
}

void job_end_by_error(struct job *job, const struct error *err)
{
    if (job_is_ending(job)) {
        log_failure(LOG_DEBUG, err, "another error while the job is stopping");
        return;
    }
    char *reason = error_text(err);
    if (err->kind == ERR_UNAVAILABLE)
        job_end(job, JOB_PARKED, reason);
    else
        finish_for_error(job, reason);
    free(reason);
}

void finish_for_error(struct job *job, const char *reason)
{
    if (job_is_ending(job))
        return;
    job_end(job, JOB_FAILED, reason);
    job->finish.by_error = true;
}

/* A grader may run for long, so a job that is stopped before its grade does not keep its status.
 * Cleanup that has started continues. */
static void interrupt_grading(struct job *job, enum job_status status, const char *reason)
{
    if (!grading_is_due(job))
        return;
    if (job->grading.is_running) {
        grading_refund_time(job);
        job->finish.status = JOB_RUNNING;
    } else {
        job->finish.status = status;
        string_set(&job->finish.reason, reason);
    }
}

void finish_cancel_by_message(struct job *job, int64_t inbox_id, const char *why)
{
    const char *reason = *why ? why : "cancelled by `reins cancel`";
    interrupt_grading(job, JOB_CANCELLED, reason);
    job_end(job, JOB_CANCELLED, reason);
    job->finish.cancel_message = inbox_id;
}

void finish_for_budget(struct job *job, const char *reason)
{
    if (job_is_ending(job))
        return;
    job_end(job, JOB_LIMIT, reason);
    job->finish.by_budget = true;
}

void finish_for_bad_input(struct job *job, const struct error *err)
{
    job->finish.bad_input = NEW(struct error);
    *job->finish.bad_input = *err;
    job_end_by_error(job, err);
}

void finish_force_park(struct job *job, const char *reason)
{
    job->finish.status = JOB_RUNNING;
    job_end(job, JOB_PARKED, reason);
}

void finish_undo(struct job *job)
{
    job->finish.status = JOB_RUNNING;
    tool_calls_stop_tools(job);
    limits_set_deadline(job);
    job_set_phase(job, PHASE_PREPARING);
}

void finish_keep_status(struct job *job, enum job_phase phase)
{
    job->finish.status = state_has_ended(&job->state) ? job->state.status : JOB_PARKED;
    job_set_phase(job, phase);
}

void finish_on_stop(void *self, struct message *note)
{
    struct job *job = self;
    vm_upkeep_hang_up(&job->upkeep);
    const struct job_stop *stop = note->body;
    open_cancel(&job->open);
    publish_step_cancel(&job->publish);
    enum job_status status = stop->cancels ? JOB_CANCELLED : JOB_PARKED;
    interrupt_grading(job, status, stop->reason);
    if (!stop->cancels && !job_is_ending(job))
        detach_from_vms(job);
    job_end(job, status, stop->reason);
    job_advance(job);
}

/* Starts the next piece of cleanup. Returns false if none is left. */
static bool clean_up(struct job *job)
{
    if (job->finish.frees_vms)
        return vms_scan_used(job) || vms_end_all(job, true) || redacted_writes_restore(job) ||
               secret_scan_start(job);
    if (job->finish.status == JOB_PARKED) {
        defined_agent_plan_wake(job);
        return vms_suspend_all(job) || redacted_writes_restore(job) || secret_scan_start(job);
    }
    return vms_collect(job) || lost_work_save_unfinished(job) ||
           vms_end_all(job, grading_keeps_sandbox(job)) || redacted_writes_restore(job) ||
           secret_scan_start(job);
}

/* However a compaction of an ended job goes, the job's work is as it was. */
static void restore_earlier_end(struct job *job)
{
    job->finish.status = job->state.earlier_end.status;
    job->finish.by_budget = job->state.earlier_end.by_budget;
    string_set(&job->finish.reason, job->state.earlier_end.reason);
}

void finish_record_end(struct job *job)
{
    const struct job_finish *finish = &job->finish;
    bool is_final = job_status_is_final(finish->status);
    bool ends_as_before = is_final && job->state.earlier_end.is_set;
    if (clean_up(job) || grading_start(job) ||
        (finish->status == JOB_DONE && !ends_as_before && publish_step_start(job)))
        return;
    if (is_final && job->state.compact_request)
        requested_compaction_fail(job, or_default(finish->reason, "the job has ended"));
    if (finish->status == JOB_CANCELLED && !ends_as_before)
        evaluation_interrupt(job);
    if (ends_as_before)
        restore_earlier_end(job);
    if (job->state.earlier_end.is_set && job->state.spec.trial) /* regrading takes no time */
        limits_start_clock(&job->limits, job->state.seconds_before);
    cJSON *end = cJSON_CreateObject();
    job_status_set(end, finish->status);
    json_set_string(end, "reason", finish->reason);
    if (finish->by_budget)
        json_set_bool(end, "budget", true);
    if (grading_is_ruled_out(job))
        json_set_bool(end, "ungraded", true);
    if (finish->cancel_message)
        json_set_number(end, "mail", (double)finish->cancel_message);
    defined_agent_describe_end(job, end);
    if (!ends_as_before)
        publish_step_name_webhooks(job, end);
    job_record(job, EVENT_END, end);
    job_set_phase(job, PHASE_ENDED);
}

static void close_without_files(struct job *job)
{
    struct job_request *request = job->request;
    request->result = result_summary(&job->state, request->key);
    request->unwritten = xstrdup(job->log.failure);
    if (request->handoff)
        handoff_return_work(job);
    if (job->log.failure)
        job_status_set(request->result, JOB_PARKED);
    finish_close(job, NULL);
}

static void start_export(struct job *job)
{
    struct job_request *request = job->request;
    struct export *export = NEW(struct export);
    if (!request->out && job->state.spec.out)
        request->out = xstrdup(or_empty(job->state.spec.out));
    if (!request->out)
        request->out = xformat("%s/out/%s", job->services->store->folder, request->key);
    *export = (struct export){.store = job->services->store,
                              .key = xstrdup(request->key),
                              .folder = xstrdup(request->out),
                              .parked = xstrdup(job->log.failure),
                              .lazy = request->options.files == JOB_FILES_REFRESH};
    job_set_phase(job, PHASE_EXPORTING);
    /* The export reads the log again, so this saves holding two copies of the conversation. */
    state_release(&job->state);
    turn_release(&job->turn);
    actor_work(&job->actor, LANE_QUICK, &finish_export_topic, export, export_job);
}

void finish_export(struct job *job)
{
    if (clean_up(job))
        return;
    if (job->request->options.files == JOB_FILES_NONE)
        close_without_files(job);
    else
        start_export(job);
}

void finish_on_exported(void *self, struct message *reply)
{
    struct job *job = self;
    struct export *export = reply->body;
    struct job_request *request = job->request;
    request->result = export->result;
    request->stats = export->stats;
    request->unwritten = reply->err ? error_text(reply->err) : NULL;
    export->result = NULL;
    export->stats = NULL;
    finish_close(job, request->result ? NULL : reply->err);
}

static int remove_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct export *job = body;
    return store_remove(job->store, NULL, job->key, err);
}

void finish_discard(struct job *job)
{
    struct export *work = NEW(struct export);
    *work = (struct export){.store = job->services->store, .key = xstrdup(job->request->key)};
    job_set_phase(job, PHASE_EXPORTING);
    actor_work(&job->actor, LANE_STORE, &finish_discard_topic, work, remove_job);
}

void finish_on_discarded(void *self, struct message *reply)
{
    struct job *job = self;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "cannot remove a job that could not start");
    finish_close(job, job->finish.bad_input);
}

void finish_close(struct job *job, const struct error *err)
{
    open_unlock(job);
    spending_cancel_reservation(job);
    job_set_phase(job, PHASE_CLOSED);
    actor_reply(job->run_message, err);
    job->run_message = NULL;
    job->request = NULL;
    actor_stop(job->actor.id);
}

void finish_release(struct job_finish *finish)
{
    free(finish->reason);
    free(finish->bad_input);
}
