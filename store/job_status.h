/* A job's status. Its names are spelled here and nowhere else. */
#pragma once
#include "base/json.h"

enum job_status {
    JOB_RUNNING,      /* zero, so that a job runs until its log says otherwise */
    JOB_QUEUED,       /* waits for a slot; never in a log, since the queue decides it */
    JOB_PARKED,       /* stopped, and can be resumed */
    JOB_DONE,         /* the model finished, and the check passed if there is one */
    JOB_FAILED,       /* resuming would not help */
    JOB_LIMIT,        /* reached a limit on turns, time or money */
    JOB_CHECK_FAILED, /* the model finished, but the check or the rubric is not met */
    JOB_CANCELLED,    /* by a person or by the parent job */
    JOB_UNKNOWN,      /* no status was given, or its name is none of these */
};

#define JOB_STATUS_NAMES                                                                           \
    {                                                                                              \
        [JOB_RUNNING] = "running", [JOB_QUEUED] = "queued", [JOB_PARKED] = "parked",               \
        [JOB_DONE] = "done", [JOB_FAILED] = "failed", [JOB_LIMIT] = "limit",                       \
        [JOB_CHECK_FAILED] = "check_failed", [JOB_CANCELLED] = "cancelled",                        \
        [JOB_UNKNOWN] = "unknown"                                                                  \
    }
/* For SQL text, where a literal lets the planner use a partial index. */
#define SQL_JOB_RUNNING "'running'"
#define SQL_JOB_QUEUED "'queued'"
#define SQL_JOB_PARKED "'parked'"
#define SQL_JOB_CANCELLED "'cancelled'"

const char *job_status_name(enum job_status status);
/* `name` may be NULL. */
enum job_status job_status_parse(const char *name);
/* Read and write the "status" member of a summary, a result or an "end" event. */
enum job_status job_status_get(const cJSON *object);
void job_status_set(cJSON *object, enum job_status status);

/* Queued or running. */
bool job_status_is_active(enum job_status status);
/* Whether the job is over unless someone sends it more work. A parked job is not. */
bool job_status_is_final(enum job_status status);
