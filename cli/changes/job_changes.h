/* A job's overlay, loaded for `diff`, `apply` and `send`. */
#pragma once
#include "cli/client/job.h"
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"
#include "overlay/pathspec.h"

struct job_changes {
    char *name;    /* as a command takes it */
    cJSON *job;    /* with its "id", "status", "task" and "base_commit" */
    char *project; /* its folder, if that is on this machine */
    struct overlay overlay;
    struct memory_blobs pool;
    /* Only job_changes_choose sets the rest. */
    char *folder, *top; /* where the changes belong, and the top of its repository, if any */
    struct pathspec paths;
    /* Only for `apply`: the work on each earlier base, oldest first; see
     * earlier_work.h. */
    struct overlay *earlier;
    size_t earlier_count;
};

/* Returns the name of the caller's own newest job that ran on this project, or NULL. */
char *job_changes_find_newest(struct client *client, struct error *err);
/* Release the changes after either of these two, also if it fails. */
int job_changes_load(struct job_changes *changes, struct client_job *job, struct error *err);
/* Loads the job and the paths that the command's words, [JOB] [PATH...], choose. */
int job_changes_choose(struct job_changes *changes, struct client *client, struct error *err);
/* Like client_with_job, but without a word it takes this project's newest job. */
int job_changes_with_job(struct client *client,
                         int (*act)(struct client_job *job, struct error *err), struct error *err);
/* Leaves only the chosen paths in the overlays. */
int job_changes_narrow(struct job_changes *changes, struct error *err);
void job_changes_release(struct job_changes *changes);
