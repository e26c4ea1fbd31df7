/* A turn: a prompt starts the job or sends it a message, and is answered when the job has stopped.
 *
 * - The job waits for an approval: approvals.c gets the answer, and the turn continues.
 * - It has ended with changes: apply.c offers them, and then the turn ends.
 * - It has failed or parked: the prompt gets an error, and the next one continues the job.
 * - The editor cancels: so is the job, and its conversation stays for the next prompt.
 *
 * A loaded job that is still running takes the same course, with no prompt to answer. */
#include "cli/acp/internal.h"

bool turn_is_active(const struct thread *thread)
{
    return session_is_working(thread->session) || thread->apply || thread->prompts->child ||
           thread->approval.id;
}

static void on_answer(void *context, const cJSON *result, const cJSON *error)
{
    struct thread *thread = context;
    thread->question = 0;
    thread->on_answer(thread, result, error);
}

void turn_ask(struct thread *thread, const char *method, cJSON *params, stdio_rpc_callback *done)
{
    json_set_string(params, "sessionId", thread->id);
    thread->on_answer = done;
    thread->question = stdio_rpc_ask(thread->acp->rpc, method, params, on_answer, thread);
}

void turn_withdraw_question(struct thread *thread)
{
    if (!thread->question)
        return;
    cJSON *params = cJSON_CreateObject();
    json_set_number(params, "requestId", (double)thread->question);
    stdio_rpc_notify(thread->acp->rpc, "$/cancel_request", params);
    stdio_rpc_forget(thread->acp->rpc, thread->question);
    thread->question = 0;
}

static void answer_prompt(const struct thread *thread, const cJSON *id, const struct error *err)
{
    if (err && !thread->is_cancelled) {
        acp_fail(thread->acp, id, err);
        return;
    }
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "stopReason",
                    thread->is_cancelled ? "cancelled"
                                         : or_default(thread->stop_reason, "end_turn"));
    stdio_rpc_reply(thread->acp->rpc, id, result);
}

static void mention_error(struct thread *thread, const struct error *err)
{
    char *text = error_text(err);
    update_notice(thread, "Error: %s", text);
    free(text);
}

void turn_finish(struct thread *thread, const struct error *err)
{
    apply_abandon(thread);
    if (err && (!thread->prompts->child || thread->is_cancelled))
        mention_error(thread, err);
    for (; thread->prompts->child; cJSON_DeleteItemFromArray(thread->prompts, 0))
        answer_prompt(thread, thread->prompts->child, err);
    thread->is_cancelled = false;
    thread->stop_reason = NULL;
    thread->turn_kind = TURN_WORK;
    list_release(&thread->chunks.own_messages);
    thread->chunks.kind = NULL;
    if (thread->close_request)
        thread_close(thread);
}

static const char *stop_reason_of(const struct thread *thread, enum job_status status)
{
    if (thread->turn_kind != TURN_WORK)
        return "end_turn";
    if (status == JOB_LIMIT)
        return thread->was_cut ? "max_tokens" : "max_turn_requests";
    if (status == JOB_FAILED && thread->was_refused)
        return "refusal";
    if (status == JOB_CANCELLED)
        return "cancelled";
    return status == JOB_FAILED || status == JOB_PARKED ? NULL : "end_turn";
}

/* A job that had ended before it was loaded has had its turn. */
static void conclude(struct thread *thread, const cJSON *job)
{
    enum job_status status = job_status_get(job);
    struct error failure;
    bool is_history = !thread->was_unfinished && json_count(job, "seq", 0) <= thread->history_end;
    thread->stop_reason = stop_reason_of(thread, status);
    if (thread->turn_kind == TURN_UNDO && !thread->is_cancelled) {
        apply_begin(thread, APPLY_UNFINISHED);
    } else if (thread->turn_kind != TURN_WORK) {
        turn_finish(thread, NULL);
    } else if (is_history) {
        apply_begin(thread, APPLY_MENTION);
    } else if (!thread->stop_reason) {
        error_fill(&failure, ERR_FAILED, NULL, "the job %s: %s",
                   status == JOB_PARKED ? "has paused" : "has failed",
                   json_string(job, "reason", ""));
        turn_finish(thread, &failure);
    } else if (thread->is_cancelled || status == JOB_CANCELLED) {
        turn_finish(thread, NULL);
    } else {
        const cJSON *warning;
        if (status != JOB_DONE)
            update_notice(thread, "The job has stopped: %s", json_string(job, "reason", ""));
        cJSON_ArrayForEach(warning, json_get(job, "warnings"))
            events_warn(thread, cJSON_GetStringValue(warning));
        apply_begin(thread, status == JOB_DONE ? APPLY_FINISHED : APPLY_UNFINISHED);
    }
}

void turn_on_stopped(void *context, const cJSON *job, const struct error *err)
{
    struct thread *thread = context;
    if (err && thread->open_request) {
        thread_fail_opening(thread, err);
        return;
    }
    thread_finish_opening(thread);
    thread_report_mode(thread);
    struct error failure = err ? *err : thread->call_error;
    thread->call_error.kind = ERR_NONE;
    if (!failure.kind && json_get(job, "approval") && !thread->is_cancelled) {
        approvals_ask(thread, json_get(job, "approval"));
        return;
    }
    approvals_forget(thread);
    if (failure.kind)
        turn_finish(thread, &failure);
    else
        conclude(thread, job);
}

/* The session follows the job again in any case, so the error waits for turn_on_stopped. */
void turn_on_called(void *context, const cJSON *reply, const struct error *err)
{
    (void)reply;
    struct thread *thread = context;
    if (err)
        thread->call_error = *err;
}

void turn_cancel(struct thread *thread)
{
    if (!turn_is_active(thread) || thread->is_cancelled)
        return;
    thread->is_cancelled = true;
    if (thread->apply) {
        if (!apply_is_writing(thread))
            turn_finish(thread, NULL);
        return;
    }
    approvals_forget(thread);
    session_call(thread->session, OP_CANCEL, NULL, turn_on_called, thread);
}

/* Takes ownership of `message`. */
static void start_job(struct thread *thread, cJSON *message)
{
    json_set_string(message, "task", json_string(message, "text", ""));
    cJSON_DeleteItemFromObjectCaseSensitive(message, "text");
    json_set_string(message, "id", thread->id);
    json_set_string(message, "default_folder", thread->cwd);
    session_start(thread->session, message);
}

/* Takes ownership of `message`. */
static void send_message(struct thread *thread, cJSON *message)
{
    if (thread->approval.awaits_message) {
        approvals_answer_with(thread, message);
        return;
    }
    list_add(&thread->chunks.own_messages, json_string(message, "text", ""));
    thread->turn_kind = TURN_WORK;
    if (thread->model)
        json_set_string(message, "model", thread->model);
    if (session_job(thread->session))
        session_call(thread->session, OP_SEND, message, turn_on_called, thread);
    else
        start_job(thread, message);
}

void turn_join(struct thread *thread, const cJSON *id)
{
    if (thread->apply || thread->is_cancelled)
        turn_finish(thread, NULL);
    cJSON_AddItemToArray(thread->prompts, cJSON_Duplicate(id, true));
}

void turn_prompt(struct thread *thread, const cJSON *id, const cJSON *params)
{
    struct error err;
    cJSON *message = prompt_to_message(thread, json_get(params, "prompt"), &err);
    if (!message) {
        acp_fail(thread->acp, id, &err);
    } else if (commands_run(thread, id, json_string(message, "text", ""))) {
        cJSON_Delete(message);
    } else {
        turn_join(thread, id);
        send_message(thread, message);
    }
}
