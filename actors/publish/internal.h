/* The state that the steps of publishing a job share. rounds.c runs them in order. All of them
 * block. */
#pragma once
#include "actors/forge/forge.h"
#include "actors/publish/publish.h"
#include "overlay/git/run.h"
#include "overlay/overlay.h"

#define COMMITTER_EMAIL "reins@reins.invalid"
#define JOB_TRAILER "Reins-Job"

/* The agent's "publish" settings, overridden by the job's and then by the request's. A string is
 * NULL if it is not set. */
struct publish_settings {
    char *branch;
    char *base; /* the branch that the pull request targets */
    char *title;
    char *only;   /* the one folder of several that may be published, or NULL; set by a hook */
    char *closes; /* an issue, as "#12" or "OWNER/REPOSITORY#12" */
    bool draft, append;
};

struct publish_job {
    struct publication *request;
    const atomic_bool *cancelled;
    bool is_automatic; /* the agent's config asked for it, and not a person */
    struct job_state state;
    struct overlay overlay;
    struct view whole; /* its changes include those of earlier rounds; see published_whole_view */
    struct publish_settings settings;
    int64_t created;
    char *marker;        /* the value of JOB_TRAILER; unique across all stores */
    cJSON *requested_by; /* as in a job_spec, or NULL */
    /* The repositories that have changes, or that the job has published to before. */
    struct publish_context **repos;
    size_t count;
    struct list loose_files; /* changed files that are in no repository */
    bool has_sent;           /* the checks have passed, so something may have been pushed */
};

/* One repository of the job. `state` is a shallow copy of the job's, whose project, base and view
 * are those of a job on that repository alone. */
struct publish_context {
    const struct publish_job *job;
    const struct publication *request;
    const atomic_bool *cancelled;
    const char *folder; /* the repository's place in the workspace, or "" */
    struct job_state state;
    struct overlay overlay;
    struct view whole;
    struct publish_settings settings; /* borrowed */
    const char *base;  /* the commit that the overlay is relative to, and the new commits' parent */
    int64_t created;   /* the commit's date */
    const cJSON *last; /* its entry of "pull_requests" for this branch, or NULL */
    bool has_used_branch;  /* the job has pushed to the branch, or has moved to it */
    bool is_ahead_of_base; /* `base` is a commit that the job has pushed on top of its own base */
    char *title, *body;
    char *subject;  /* of the commit for changes that the model has not committed */
    char *trailers; /* the lines that end each commit's message, with a final newline */
    struct list warnings;
    struct list workflows; /* changed files that define CI */
    /* How the files that the job worked on differ from the commit's. */
    struct list uncommitted_files; /* changed or added by the user, and not committed */
    struct list deleted_files;     /* deleted by the user, and not committed */
    size_t hidden_count;           /* hidden or withheld from the job */

    char *url;    /* of the remote */
    char *prefix; /* the project's folder in the repository, as "" or "a/b/" */
    struct forge forge;

    char *clone;    /* in the cache */
    int lock;       /* on the clone, or -1 */
    struct git git; /* in the clone */
    struct list env;
    char *branch; /* the one that is pushed */
    char *target; /* the one that the pull request targets */
    char *tip;    /* the commit that `branch` has on the remote, or NULL */
    char *commit; /* NULL if there is nothing to publish */
    bool is_pushed;
    bool has_moved; /* the branch is not where "append" needs it */
    char *pr_url;
    int64_t pr_number;
    char *links; /* to the other pull requests, as they were put in the description */
    struct error failure;
};

/* load.c */
int load_job(struct publish_job *job, struct error *err);
/* Sets the job's `repos`, each with its `branch`. */
void load_repositories(struct publish_job *job);
void load_release(struct publish_job *job);

/* rounds.c */
/* Whether there is anything to push or to update. */
bool rounds_has_news(const struct publish_context *p);
int rounds_publish(struct publish_job *job, struct error *err);
/* Adds the members of publish_find_tips's "tips". */
int rounds_find_tips(struct publish_job *job, cJSON *tips, struct error *err);

/* outcome.c */
struct hash_text outcome_digest(const struct publish_job *job);
/* `failure` may be NULL. */
cJSON *outcome_event(const struct publish_job *job, const struct error *failure);
/* Returns the last event again, for a round that had nothing new. */
cJSON *outcome_repeat(const struct publish_job *job);
/* Fails if any repository has failed. */
int outcome_error(const struct publish_job *job, struct error *err);

/* requester.c */
cJSON *requester_find(const struct publish_job *job);
/* Both add nothing if `person` is NULL. */
void requester_add_trailer(struct buf *out, const cJSON *person);
void requester_add_sentence(struct buf *out, const cJSON *person);

/* closes.c */
int closes_check(const struct publish_job *job, struct error *err);
void closes_add_sentence(struct buf *out, const struct publish_context *p);

/* remote.c */
/* Sets the remote's URL, forge and credentials. */
int remote_find(struct publish_context *p, struct error *err);

/* checks.c */
/* The checks that need no remote: the job has changes and a project that can be published, and has
 * not changed them since its check. */
int checks_run_on_job(const struct publish_job *job, struct error *err);
/* The part of that which decides whether the config's credentials may be used at all. */
int checks_run_on_project(const struct publish_job *job, struct error *err);
int checks_run_on_base(const struct publish_context *p, struct error *err);
/* Runs delivery_check. */
int checks_run_on_files(struct publish_job *job, struct error *err);
/* Refuses changes to CI workflows unless a person asked to publish. */
int checks_run_on_workflows(struct publish_context *p, struct error *err);

/* pr_text.c */
char *pr_text_branch(const struct publish_job *job);
/* Sets the title, the subject and the trailers, and checks the branches' names. */
int pr_text_make(struct publish_context *p, struct error *err);
/* Returns true if the branch is the one that is named after this job. */
bool pr_text_has_own_branch(const struct publish_context *p);

/* pr_description.c */
/* Call this after commit_make. */
char *pr_description_make(const struct publish_context *p);

/* check_files.c */
/* Adds the changed files that are part of the job's own check. */
void check_files_changed(const struct publish_context *p, struct list *paths);

/* branch.c */
/* The others need the clone's lock. */
int branch_lock(struct publish_context *p, struct error *err);
void branch_unlock(struct publish_context *p);
/* Chooses the target, and fetches it and the job's branch. */
int branch_fetch(struct publish_context *p, struct error *err);
/* Whether a commit on top of the base would leave out anything that others did to the branch. */
bool branch_has_moved(const struct publish_context *p);
/* Returns the last commit that the branch shares with the target. */
char *branch_find_fork(const struct publish_context *p);
/* Refuses to move the job to a branch that it has not used, and could not push to. */
int branch_check_move(struct publish_context *p, struct error *err);
/* Call these two before and after commit_make. */
int branch_check_base(struct publish_context *p, struct error *err);
int branch_check_push(struct publish_context *p, struct error *err);
int branch_push(struct publish_context *p, struct error *err);

/* commit.c */
/* Sets `commit`. With "append" that is the base itself if nothing has changed since. */
int commit_make(struct publish_context *p, struct error *err);

/* pull_request.c */
int pull_request_open(struct publish_context *p, struct error *err);
/* A job for an issue ends with its pull request, so it must not open a second one. */
int pull_request_check_open(const struct publish_context *p, struct error *err);
/* Returns the URL from this round or an earlier one, or NULL. */
const char *pull_request_url(const struct publish_context *p);
/* Brings the description's links to the job's other pull requests up to date. */
int pull_request_link(const struct publish_context *p, struct error *err);
