/* Grades a trial, after the job's own VMs have ended and before its "end" event. The grader gets a
 * VM of its own, which has none of the job's processes and is not saved. Nothing of the grader
 * enters the conversation. */
#pragma once
#include "actors/job/trial/reward.h"

struct job;

/* Only a grader that has "compares_with_base" gets past the first stage. */
enum grading_stage { GRADING_WORK, GRADING_BASE, GRADING_WORK_AGAIN };

struct job_grading {
    enum grading_stage stage;
    cJSON *failure;  /* the outcome of GRADING_WORK, once that is over */
    bool is_running; /* its VM is then the check's */
    bool needs_saved_state;
    bool has_needs; /* the grader's "needs" has succeeded */
    char mark[REWARD_MARK_SIZE];
    double began;
};

/* Whether the way in which the job is ending says something about the model. */
bool grading_is_possible(const struct job *job);
/* For the "end" event: whether the trial, or the one that this is a subagent of, has no reward. */
bool grading_is_ruled_out(const struct job *job);
/* Whether the job is ending, and its grader is running or is still to start. */
bool grading_is_due(const struct job *job);
/* Returns false for a trial whose sandbox is not worth saving when it ends. */
bool grading_keeps_sandbox(const struct job *job);
/* Starts the grader and returns true, unless there is nothing to grade. */
bool grading_start(struct job *job);
/* Records the outcome, and destroys the VM. */
void grading_finish(struct job *job, struct vm_call *call, const struct error *err);
/* Starts the grader's "needs" and returns true, unless there is none or it has succeeded. */
bool grading_check_needs(struct job *job);
/* Fails the job unless it has succeeded. */
void grading_take_needs(struct job *job, const struct vm_call *call, const struct error *err);
/* Takes the time that the grader has run so far off the job's clock, and returns it. */
double grading_refund_time(struct job *job);
/* Records the new grader that an INBOX_REGRADE has, and the task's settings for its VM. */
void grading_record_grader(struct job *job, const char *text);
void grading_release(struct job_grading *grading);

/* Returns the changes that put a step's files into the view, in place of all that is in their way.
 */
struct tree *trial_step_changes(const struct view *view, const cJSON *step);
