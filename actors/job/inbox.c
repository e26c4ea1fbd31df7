#include "actors/job/inbox.h"

#include "actors/job/calls/client_calls.h"
#include "actors/job/internal.h"
#include "actors/job/subagents/thread_log.h"
#include "actors/job/turn/model_choice.h"
#include "actors/job/turn/requested_compaction.h"
#include "actors/log_writer/log_writer.h"

static const char *text_of(const cJSON *message)
{
    return json_string(message, "text", "");
}

static void record_steer(struct job *job, const cJSON *message)
{
    cJSON *steer =
        inbox_type_of(message) == INBOX_SEND_IMAGES ? json_parse_text(text_of(message)) : NULL;
    if (!steer) {
        steer = cJSON_CreateObject();
        json_set_string(steer, "text", text_of(message));
    }
    json_set_number(steer, "mail", json_number(message, "id", 0));
    job_record(job, EVENT_STEER, steer);
}

/* It is logged at once, since the INBOX_SEND that follows it may be handled later. */
static void record_rebase(struct job *job, const char *text)
{
    cJSON *place = json_parse_text(text);
    if (cJSON_IsObject(place)) {
        job_record(job, EVENT_REBASE, place);
        return;
    }
    log_warn("ignored a malformed request to continue on a new base");
    cJSON_Delete(place);
}

/* A job that is open only for a terminal lets other terminals join. Any other message is left for
 * its next run, and so are those after it, since messages are marked as done in their order. */
static void handle_in_terminal(struct job *job, const cJSON *message, int64_t id)
{
    struct vm_upkeep *upkeep = &job->upkeep;
    if (id <= MAX(job->state.inbox_done, upkeep->inbox_seen) || !vm_upkeep_has_terminal(upkeep))
        return;
    upkeep->inbox_seen = id;
    if (inbox_type_of(message) == INBOX_ATTACH)
        vm_upkeep_attach_by_message(job, text_of(message));
    else
        upkeep->has_left_mail = true;
    if (!upkeep->has_left_mail)
        job_log_mark_inbox_done(job, id);
}

/* Handles the messages that mean the same to a running job and to one that has ended. */
static void record_change(struct job *job, enum inbox_type type, const char *text)
{
    if (type == INBOX_USD)
        spending_record_limit(job, text);
    else if (type == INBOX_SETTINGS)
        client_calls_change_settings(job, text);
    else if (type == INBOX_MODEL)
        model_choice_record(job, text);
    else if (type == INBOX_COMPACT)
        requested_compaction_record(job, text);
    else if (type == INBOX_REGRADE)
        grading_record_grader(job, text);
    else if (type == INBOX_THREAD)
        thread_log_interrupt(job, text);
    else if (type == INBOX_CLIENT)
        job_record(job, EVENT_CLIENT, json_parse_text(text));
}

static void handle(struct job *job, const cJSON *message)
{
    int64_t id = json_count(message, "id", 0);
    enum inbox_type type = inbox_type_of(message);
    if (job->phase == PHASE_TERMINAL)
        handle_in_terminal(job, message, id);
    bool stops_grader = grading_is_due(job) && type == INBOX_CANCEL;
    if (id <= job->state.inbox_done)
        return;
    if (job_is_ending(job) && !stops_grader) {
        job->finish.has_next_message |= type == INBOX_SEND || type == INBOX_SEND_IMAGES;
        return;
    }
    switch (type) {
    /* The events that these lead to have the id, and so mark the message as handled. */
    case INBOX_SEND:
    case INBOX_SEND_IMAGES:
        record_steer(job, message);
        return;
    case INBOX_CANCEL:
        finish_cancel_by_message(job, id, text_of(message));
        return;
    case INBOX_USD:
    case INBOX_SETTINGS:
    case INBOX_MODEL:
    case INBOX_COMPACT:
    case INBOX_REGRADE:
    case INBOX_CLIENT:
    case INBOX_THREAD:
        record_change(job, type, text_of(message));
        break;
    case INBOX_ATTACH:
        vm_upkeep_attach_by_message(job, text_of(message));
        break;
    case INBOX_ANSWER:
        approval_take_answer(job, json_parse_text(text_of(message)));
        break;
    case INBOX_REBASE: /* a running job may have a VM on its old base, so it keeps that base */
    case INBOX_RETRY:
    case INBOX_RESUME:
        break;
    case INBOX_UNKNOWN:
        log_warn("ignored an inbox message of an unknown type");
        break;
    }
    job_log_mark_inbox_done(job, id);
}

void inbox_watch(struct job *job, const cJSON *inbox)
{
    const cJSON *message;
    struct log_writer_note *watch = NEW(struct log_writer_note);
    watch->key = xstrdup(job->request->key);
    actor_tell(&job->actor, job->services->log_writer, &log_writer_watch, watch);
    cJSON_ArrayForEach(message, inbox)
        handle(job, message);
}

void inbox_on_message(void *self, struct message *note)
{
    const struct log_writer_note *body = note->body;
    handle(self, body->inbox_message);
    job_advance(self);
}

bool inbox_handle_for_ended_job(struct job *job, const cJSON *inbox, bool reopens)
{
    const cJSON *message;
    bool was_queued = false;
    cJSON_ArrayForEach(message, inbox) {
        enum inbox_type type = inbox_type_of(message);
        if (type == INBOX_SEND || type == INBOX_SEND_IMAGES)
            return true;
        /* This cancel is meant for the run that is about to begin, so it is left for that run. */
        if (type == INBOX_CANCEL && was_queued && reopens)
            return false;
        was_queued |= type == INBOX_RETRY || type == INBOX_RESUME;
        if (type == INBOX_REBASE)
            record_rebase(job, text_of(message));
        else
            record_change(job, type, text_of(message));
        job_log_mark_inbox_done(job, json_count(message, "id", 0));
    }
    return false;
}

bool inbox_handle_for_parked_job(struct job *job, const cJSON *inbox)
{
    const cJSON *message;
    cJSON_ArrayForEach(message, inbox) {
        enum inbox_type type = inbox_type_of(message);
        if (type != INBOX_CLIENT && type != INBOX_USD && type != INBOX_SETTINGS)
            return false;
        record_change(job, type, text_of(message));
        job_log_mark_inbox_done(job, json_count(message, "id", 0));
    }
    return true;
}

struct job_spec *inbox_retry_spec(const cJSON *inbox)
{
    const cJSON *message;
    cJSON_ArrayForEach(message, inbox)
        if (inbox_type_of(message) == INBOX_RETRY)
            return job_spec_from_text(text_of(message));
    return NULL;
}
