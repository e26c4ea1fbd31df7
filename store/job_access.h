/* Who may see and control which job. Every query for a user has these conditions in it; nothing
 * else decides. In them $1 is the user's name, or NULL for the operator, who has the store itself.
 */
#pragma once
#include "store/store.h"

#define USER_IS_ADMIN                                                                              \
    "(CAST($1 AS TEXT) IS NULL OR EXISTS (SELECT 1 FROM users WHERE name = $1 AND admin = 1))"
#define USER_EXISTS "EXISTS (SELECT 1 FROM users WHERE name = $1)"
#define USER_OWNS_JOB "(jobs.owner = $1 AND " USER_EXISTS ")"
#define USER_SHARES_JOB "jobs.shared IN (SELECT grp FROM members WHERE name = $1)"
#define USER_CONTROLS_JOB "(" USER_OWNS_JOB " OR " USER_IS_ADMIN ")"
#define USER_IS_ASKED "jobs.approvers IN (SELECT grp FROM members WHERE name = $1)"
#define USER_SEES_JOB "(" USER_CONTROLS_JOB " OR " USER_SHARES_JOB " OR " USER_IS_ASKED ")"
#define USER_ANSWERS_JOB "(" USER_IS_ASKED " OR (jobs.approvers IS NULL AND " USER_CONTROLS_JOB "))"

/* Gives a job's summary, with its "key", "owner", "shared", "created" and "seq". The user's own job
 * of that id comes first, unless `owner` names another. ERR_NOT_FOUND if there is none that the
 * user sees; ERR_DENIED if it is `to_control`, and the user only sees it. */
cJSON *access_find_job(struct store *store, const char *user, const char *id, const char *owner,
                       bool to_control, struct error *err);
/* The same by key, for a job that the user sees. */
cJSON *access_get_job(struct store *store, const char *user, const char *key, struct error *err);

struct job_filter {
    const char *status, *project, *owner, *id_prefix; /* NULL: any */
    double before; /* with `before_key`, where the last page ended */
    const char *before_key;
    int64_t max;
};

/* Adds the summaries that the user sees, newest first. */
int access_list_jobs(struct store *store, const char *user, const struct job_filter *filter,
                     cJSON *jobs, struct error *err);
/* ERR_DENIED unless the user may answer a call of the job. */
int access_check_answer(struct store *store, const char *user, const char *key, struct error *err);
/* ERR_DENIED unless the user may share a job with this group. */
int access_check_group(struct store *store, const char *user, const char *group, struct error *err);
/* NULL for `group` ends the sharing. */
int access_share_job(struct store *store, const char *user, const char *key, const char *group,
                     struct error *err);
/* Adds each status with its number of jobs. */
int access_count_jobs(struct store *store, cJSON *counts, struct error *err);
