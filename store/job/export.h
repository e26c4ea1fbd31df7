/* Writes a job's output files from its log alone: overlay.zip, changes.patch, the saved patches,
 * trajectory.json and, last of all, result.json. */
#pragma once
#include "overlay/overlay.h"
#include "store/job/state.h"
#include <stdatomic.h>

#include "store/store.h"

/* Written only for a job with files in /mnt/session/outputs. */
#define OUTPUTS_ZIP "outputs.zip"

struct export
{
    struct store *store;
    char *key;
    char *folder;       /* where to write the files; NULL to only compute the result */
    char *parked;       /* why the job parked, if that could not be logged */
    const char *only;   /* the name of the one file to write, or NULL for all */
    size_t earlier;     /* if not 0, export the work on that earlier base; see earlier_work.h */
    bool lazy;          /* write nothing if the folder already has this result */
    bool is_for_others; /* the reader is not the owner; see shared_event.h */
    /* Output. The result is set even if the files could not be written. */
    cJSON *result, *stats;
};

/* Blocks. It can be passed to actor_work. */
int export_job(void *export, const atomic_bool *cancelled, struct error *err);
void export_release(void *export);

/* Whether a patch of saved work may have this file name. */
bool export_is_saved_name(const char *name);
/* Removes an earlier result.json and the saved patches that it names, so that they are not mistaken
 * for part of a newer result. */
void export_remove_old(const char *folder);
/* Returns the job's changes as overlay.zip has them, but without notes. */
struct overlay export_make_overlay(const struct job_state *state);
