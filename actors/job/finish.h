/* The end of a job: stop what is running, keep what it changed, destroy the VMs, log the end, and
 * write the output files. A job that parks leaves its VMs, and any command on them, to the process
 * that resumes it; idle VMs are suspended. */
#pragma once
#include "actors/job/phase.h"
#include "actors/runtime/actor.h"

struct job;

struct job_finish {
    enum job_status status; /* JOB_RUNNING until the job begins to end */
    char *reason;
    const char *cause;       /* a static word for the kind of failure, or NULL */
    bool frees_vms;          /* it stays parked, but has waited long enough to give up its VMs */
    bool by_error;           /* and not by what the model did */
    bool by_budget;          /* a shared budget ran out */
    bool has_next_message;   /* one has arrived too late for this run, and will begin the next */
    int64_t cancel_message;  /* the id of the INBOX_CANCEL that ended it, or 0 */
    struct error *bad_input; /* if set, the job is removed as if it had never been made */
};

/* Decides the job's status and cancels its work. Only the first call has any effect. */
void job_end(struct job *job, enum job_status status, const char *reason);
/* Parks the job for ERR_UNAVAILABLE, and fails it for any other error. */
void job_end_by_error(struct job *job, const struct error *err);
bool job_is_ending(const struct job *job);

/* Other ways to end a job. */
void finish_cancel_by_message(struct job *job, int64_t inbox_id, const char *why);
/* Fails the job for a reason that is not the model's work. */
void finish_for_error(struct job *job, const char *reason);
void finish_for_budget(struct job *job, const char *reason);
/* The job will be removed, and its request fails with this error. */
void finish_for_bad_input(struct job *job, const struct error *err);
/* Parks the job even if it was about to end with another status. */
void finish_force_park(struct job *job, const char *reason);
/* Lets a job that is done, but has not recorded its end, continue working. */
void finish_undo(struct job *job);
/* For a job that is opened but is not to run: enters `phase` without logging an "end". */
void finish_keep_status(struct job *job, enum job_phase phase);
void finish_on_stop(void *self, struct message *note);

/* The last steps. The first two start the next piece of cleanup instead, if any is left. */
void finish_record_end(struct job *job);
void finish_export(struct job *job);
void finish_discard(struct job *job);
extern const struct topic finish_export_topic, finish_discard_topic;
void finish_on_exported(void *self, struct message *reply);
void finish_on_discarded(void *self, struct message *reply);
/* Unlocks the job, answers the request to run it, and stops the actor. `err` may be NULL. */
void finish_close(struct job *job, const struct error *err);
void finish_release(struct job_finish *finish);

static inline enum job_status finish_status(const struct job_finish *finish)
{
    return finish->status;
}

static inline bool finish_is_discarding(const struct job_finish *finish)
{
    return finish->bad_input != NULL;
}
