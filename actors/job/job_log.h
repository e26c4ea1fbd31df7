/* A job's side of its log. Recording an event changes the state at once, but the job takes no other
 * step until the log writer has committed the event. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/blob_cache.h"

struct job;

struct job_log {
    struct position position; /* after the last event that was sent to the log writer */
    struct append pending;    /* recorded, but not sent yet */
    bool is_committing;
    /* Why a commit failed, or NULL. The state is then ahead of the log, so nothing more is logged,
     * and whoever resumes the job continues from the last successful commit. */
    char *failure;
};

/* Takes ownership of `data`. */
void job_record(struct job *job, enum event_type type, cJSON *data);
/* Records an event that has only a "text". */
void job_record_text(struct job *job, enum event_type type, const char *text);
/* Records those of the warnings that the job does not have yet. */
void job_record_warnings(struct job *job, const struct list *warnings);

/* Whether any subscriber wants live events of this type. */
bool job_is_watched(const struct job *job, enum event_type type);
/* Publishes a live event, which is not logged. Takes ownership of `data`. */
void job_announce(struct job *job, enum event_type type, cJSON *data);

/* Has the next commit store the cache's new blobs too. */
void job_log_add_blobs(struct job_log *log, struct blob_cache *cache);
/* Has the next commit remove the inbox's messages up to this id. */
void job_log_mark_inbox_done(struct job *job, int64_t id);
void job_log_commit(struct job *job);
void job_log_on_committed(void *self, struct message *reply);
void job_log_release(struct job_log *log);

static inline bool job_log_is_committing(const struct job_log *log)
{
    return log->is_committing;
}

static inline bool job_log_has_uncommitted(const struct job_log *log)
{
    return log->pending.count || log->pending.inbox_done;
}

static inline bool job_log_has_failed(const struct job_log *log)
{
    return log->failure != NULL;
}
