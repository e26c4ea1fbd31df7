/* What the steps of one publication share. publish.c has their order. All of them block. */
#pragma once
#include "actors/publish/publish.h"
#include "overlay/git/run.h"
#include "overlay/overlay.h"

#define COMMITTER_EMAIL "reins@reins.invalid"
#define JOB_TRAILER "Reins-Job"

struct publishing {
    const struct publication *order;
    const atomic_bool *cancelled;
    struct job_state state;
    struct overlay overlay;
    cJSON *settings;
    const char *base; /* the commit that the job began from */
    int64_t created;
    char *mark; /* tells this job from those of any store */
    char *title, *body;
    struct list warnings;
    bool is_automatic;     /* no person asked for it */
    struct list workflows; /* changed files that define CI */
    /* How the job's files differ from the commit's: those that it had otherwise or in addition,
     * those that were deleted, and how many it was not given. */
    struct list unpushed, unseen;
    size_t hidden_count;

    char *url, *prefix; /* the remote; the project's folder in it, as "" or "a/b/" */
    char *name;         /* OWNER/REPOSITORY */
    char *token;
    const char *api, *ssh_key;

    struct git git; /* in the cached clone */
    struct list env;
    char *branch, *target;
    char *tip; /* of the branch on the remote, or NULL */
    char *commit;
    char *pr_url;
};

/* remote.c: the URL, the name, the API and the token. */
int remote_find(struct publishing *p, struct error *err);

/* screening.c */
/* What needs no remote: that there are changes, and that they are the ones that were checked. */
int screen_job(const struct publishing *p, struct error *err);
/* The gate, and the rule for CI workflows. */
int screen_files(struct publishing *p, struct error *err);

/* wording.c: the title and the branch's name. */
int wording_make(struct publishing *p, struct error *err);
/* Whether the branch is the one named after this job. */
bool wording_has_own_branch(const struct publishing *p);

/* description.c, once the commit is made. */
char *description_make(const struct publishing *p);
/* check_files.c */
void check_files_changed(const struct publishing *p, struct list *paths);

/* branch.c */
/* Chooses the target, and fetches it and the branch. `folder` is the clone, locked. */
int branch_survey(struct publishing *p, int folder, struct error *err);
int branch_push(const struct publishing *p, struct error *err);

/* commit.c */
int commit_make(struct publishing *p, struct error *err);

/* github.c */
/* ERR_UNAVAILABLE for as long as GitHub has asked to be left alone. */
int github_check_pause(const struct publishing *p, struct error *err);
int github_open_pull_request(struct publishing *p, struct error *err);
