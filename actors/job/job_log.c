#include <math.h>

#include "actors/job/internal.h"
#include "actors/log_writer/log_writer.h"
#include "base/clock.h"
#include "config/secret_cache.h"
#include "store/job/approval.h"
#include "store/job/summary.h"

/* Only fields with prose are redacted, since paths and hashes must stay as they are. */
static void redact_fields(cJSON *data)
{
    static const char *const prose[] = {
        "text",   "arguments",   "reason",  "task",         "system", "plan", "trouble",
        "prompt", "description", "content", "deny_message", "title",  "data", "explanation"};
    cJSON *member;
    cJSON_ArrayForEach(member, data) {
        for (size_t i = 0; cJSON_IsString(member) && i < COUNT(prose); i++)
            if (streq(member->string, prose[i]))
                secrets_redact(member->valuestring, strlen(member->valuestring));
        redact_fields(member);
    }
}

/* Returns the event as it is to be logged. `data` is redacted too, unless it is a reply: the job
 * runs a reply's calls as the model gave them, so that a file which it writes is not altered. */
static char *redacted_text(enum event_type type, cJSON *data)
{
    char *text = json_text(data);
    if (!secrets_found(text, strlen(text)))
        return text;
    free(text);
    cJSON *redacted = type == EVENT_REPLY ? cJSON_Duplicate(data, true) : data;
    redact_fields(redacted);
    text = json_text(redacted);
    if (redacted != data)
        cJSON_Delete(redacted);
    return text;
}

static void add_pending(struct job *job, enum event_type type, cJSON *data)
{
    struct append *pending = &job->log.pending;
    struct event event = {.time = clock_wall(), .type = type, .data = redacted_text(type, data)};
    struct charge *charge = spending_make_charge(job, data, event.time);
    if (charge) {
        event.usd = charge->usage.usd;
        *PUSH(pending->charges, pending->charge_count) = charge;
    }
    *PUSH(pending->events, pending->count) = event;
}

void job_record(struct job *job, enum event_type type, cJSON *data)
{
    if (job->request->did_work)
        json_set_number(data, "seconds", round(limits_seconds_used(&job->limits) * 1000) / 1000);
    if (!job->log.failure)
        add_pending(job, type, data);
    trace_event(job, type, data);
    state_apply(&job->state, type, data);
}

void job_record_text(struct job *job, enum event_type type, const char *text)
{
    cJSON *data = cJSON_CreateObject();
    json_set_string(data, "text", text);
    job_record(job, type, data);
}

void job_record_warnings(struct job *job, const struct list *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        if (!list_has(&job->state.warnings, warnings->items[i]))
            job_record_text(job, EVENT_WARNING, warnings->items[i]);
}

bool job_is_watched(const struct job *job, enum event_type type)
{
    return bus_wants(job->services->bus, job->request->key, type);
}

void job_announce(struct job *job, enum event_type type, cJSON *data)
{
    int64_t after = job->log.position.seq;
    json_set_number(data, "after", (double)after);
    redact_fields(data);
    char *text = json_text(data);
    bus_publish_live(job->services->bus, &job->actor, job->request->key, after, type, text);
    cJSON_Delete(data);
    free(text);
}

void job_log_add_blobs(struct job_log *log, struct blob_cache *cache)
{
    if (!log->failure)
        blob_cache_move_to(cache, &log->pending);
}

void job_log_mark_inbox_done(struct job *job, int64_t id)
{
    job->state.inbox_done = id;
    job->log.pending.inbox_done = id;
}

void job_log_commit(struct job *job)
{
    struct job_log *log = &job->log;
    struct append *append = NEW(struct append);
    cJSON *summary = result_summary(&job->state, job->request->key);
    *append = log->pending;
    log->pending = (struct append){0};
    trace_add_to_append(job, append);
    append->key = xstrdup(job->request->key);
    append->after = log->position;
    append->status = job->state.status;
    append->summary = json_text(summary);
    append->approvers = xstrdup(json_string(json_get(summary, "approval"), "approvers", NULL));
    append->needs = approval_needs(summary);
    append->inbox_done = MAX(append->inbox_done, job->state.inbox_done);
    log->position.seq += (int64_t)append->count;
    log->is_committing = true;
    cJSON_Delete(summary);
    actor_ask(&job->actor, job->services->log_writer, &log_writer_append, append);
}

void job_log_on_committed(void *self, struct message *reply)
{
    struct job *job = self;
    job->log.is_committing = false;
    if (reply->err) {
        log_failure(LOG_WARN, reply->err, "cannot write the job's log, so the job is parked");
        job->log.failure = error_text(reply->err);
        append_release(&job->log.pending);
        finish_force_park(job, job->log.failure);
    }
    job_advance(job);
}

void job_log_release(struct job_log *log)
{
    append_release(&log->pending);
    free(log->failure);
}
