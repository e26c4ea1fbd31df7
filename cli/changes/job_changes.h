/* A job's overlay, from the state folder or from a server, for `diff`, `apply` and `send`. */
#pragma once
#include "cli/command.h"
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"
#include "overlay/pathspec.h"
#include "store/store.h"

struct job_source {
    const struct arguments *arguments;
    struct client *client; /* NULL: the store */
    struct store *store;
};

struct job_changes {
    char *name;    /* as a command takes it */
    cJSON *job;    /* with its "id", "status", "task" and "base_commit" */
    char *project; /* its folder, if that is on this machine */
    struct overlay overlay;
    struct memory_blobs pool;
    /* Only from job_changes_choose. */
    char *folder, *top; /* where the changes belong, and the repository there or else the same */
    struct pathspec paths;
    /* Only for `apply`: the work on each earlier base, oldest first; see
     * earlier_work.h. */
    struct overlay *earlier;
    size_t earlier_count;
};

/* `name` is a job's whole name. */
int job_changes_load(struct job_changes *changes, const struct job_source *source, const char *name,
                     struct error *err);
/* Reads the words [JOB] [PATH...]. `client` may be NULL. */
int job_changes_choose(struct job_changes *changes, struct client *client,
                       const struct arguments *arguments, struct error *err);
/* Leaves only the chosen paths in the overlays. */
int job_changes_narrow(struct job_changes *changes, struct error *err);
void job_changes_release(struct job_changes *changes);

/* The folder of a job of the store, by its summary, if that is on this machine. */
char *job_changes_project(const cJSON *summary);
