/* The state that the steps of publishing a job share. publish.c runs them in order. All of them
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
    char *closes; /* an issue, as "#12" or "OWNER/REPOSITORY#12" */
    bool draft, append;
};

/* There is one for each of the job's repositories. In a job with several, `state` and `overlay` are
 * narrowed to `folder`, so that they look like those of a job on that repository alone. */
struct publish_context {
    const struct publication *request;
    const atomic_bool *cancelled;
    const char *folder; /* the repository's place in the workspace, or "" */
    struct job_state state;
    struct overlay overlay;
    struct publish_settings settings;
    const char *base; /* the commit that the overlay is relative to, and the new commits' parent */
    int64_t created;  /* the job's creation time, which is the commit's date */
    char *job_marker; /* the value of JOB_TRAILER; unique across all stores */
    char *title, *body;
    char *subject;  /* of the commit for changes that the model has not committed */
    char *trailers; /* the lines that end each commit's message, with a final newline */
    struct list warnings;
    bool is_automatic;     /* the agent's config asked for it, and not a person */
    struct list workflows; /* changed files that define CI */
    /* How the files that the job worked on differ from the commit's. */
    struct list uncommitted_files; /* changed or added by the user, and not committed */
    struct list deleted_files;     /* deleted by the user, and not committed */
    size_t hidden_count;           /* hidden or withheld from the job */

    char *url;    /* of the remote */
    char *prefix; /* the project's folder in the repository, as "" or "a/b/" */
    struct forge forge;

    struct git git; /* in the cached clone */
    struct list env;
    char *branch; /* the one that is pushed */
    char *target; /* the one that the pull request targets */
    char *tip;    /* the commit that `branch` has on the remote, or NULL */
    char *commit;
    char *pr_url;
};

/* remote.c */
/* Sets the remote's URL, forge and credentials. */
int remote_find(struct publish_context *p, struct error *err);

/* checks.c */
/* The checks that need no remote: the job started from a commit, has changes, and has not changed
 * them since its check. */
int checks_run_on_job(const struct publish_context *p, struct error *err);
/* Runs delivery_check, and refuses changes to CI workflows unless a person asked to publish. */
int checks_run_on_files(struct publish_context *p, struct error *err);

/* pr_text.c */
/* Sets the title and the branch's name. */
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
/* Chooses the target, and fetches it and the job's branch. `folder` is the clone, which the caller
 * has locked. */
int branch_fetch(struct publish_context *p, int folder, struct error *err);
int branch_push(const struct publish_context *p, struct error *err);

/* commit.c */
int commit_make(struct publish_context *p, struct error *err);

/* pull_request.c */
int pull_request_open(struct publish_context *p, struct error *err);
