/* Who may see and control which job. These SQL conditions are the only access check, and every
 * query on behalf of a user includes them. $1 is the user's name, or NULL for the operator, who has
 * direct access to the store anyway. */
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
#define USER_STEERS_JOB "(jobs.steerable = 1 AND " USER_SHARES_JOB ")"
/* Those who steer answer questions and plans. An approval protects the owner, so they give none. */
#define USER_ANSWERS_AS(owner)                                                                     \
    "(" USER_IS_ASKED " OR (jobs.approvers IS NULL AND (" owner                                    \
    " OR (jobs.needs IN ('question', 'plan') AND " USER_STEERS_JOB "))))"

enum job_right { RIGHT_READ, RIGHT_STEER, RIGHT_CONTROL };

/* Returns a job's summary, with its "key", "owner", "shared", "created" and "seq". Prefers the
 * user's own job with that id, unless `owner` names another user. Fails with ERR_NOT_FOUND if the
 * user can see no such job, or with ERR_DENIED if the user lacks the right. */
cJSON *access_find_job(struct store *store, const char *user, const char *id, const char *owner,
                       enum job_right right, struct error *err);
/* Like access_find_job, by key. */
cJSON *access_get_job(struct store *store, const char *user, const char *key, struct error *err);

struct job_filter {
    const char *status, *project, *owner, *id_prefix; /* NULL matches any */
    bool needs_user; /* only the jobs that wait for this user's answer */
    double before;   /* together with `before_key`, where the previous page ended */
    const char *before_key;
    int64_t max;
};

/* Adds the summaries of the jobs that the user can see, newest first. */
int access_list_jobs(struct store *store, const char *user, const struct job_filter *filter,
                     cJSON *jobs, struct error *err);
/* Counts the jobs that wait for this user's answer. */
int access_count_needing(struct store *store, const char *user, int64_t *count, struct error *err);
/* Fails with ERR_DENIED unless the user may approve or deny a call of the job. */
int access_check_answer(struct store *store, const char *user, const char *key, struct error *err);
/* Fails with ERR_DENIED unless the user may share a job with this group. */
int access_check_group(struct store *store, const char *user, const char *group, struct error *err);
/* Shares the job and its subagents with a group, or stops sharing them if `group` is NULL. */
int access_share_job(struct store *store, const char *user, const char *key, const char *group,
                     bool is_steerable, struct error *err);
/* Sets a member of `counts` for each status, to the number of jobs that have it. */
int access_count_jobs(struct store *store, cJSON *counts, struct error *err);

/* For each of these jobs that the user can see, maps its key to an int64_t: the seq of its last
 * event. */
int access_read_seqs(struct store *store, const char *user, const struct list *keys,
                     struct map *seqs, struct error *err);
