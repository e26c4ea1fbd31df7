/* Writes what a job leaves, from its log alone: overlay.zip, changes.patch, the saved
 * patches, trajectory.json and, last, result.json. */
#pragma once
#include <stdatomic.h>

#include "store/store.h"

struct export
{
    struct store *store;
    char *key;
    char *folder;     /* NULL: only give the result */
    char *parked;     /* why the job has stopped, where that could not be logged */
    const char *only; /* the name of the one file to write, or NULL for all */
    size_t earlier;   /* from 1: the overlay is the work on that earlier base; see earlier_work.h */
    bool lazy;        /* leave the files as they are if they have this result already */
    bool is_for_others; /* than its owner; see shared_event.h */
    /* Out; the result is there even if the files could not be written. */
    cJSON *result, *stats;
    char *task;
};

/* Blocks, as a work function. */
int export_job(void *export, const atomic_bool *cancelled, struct error *err);
void export_release(void *export);

/* Whether a patch of saved work may have this file name. */
bool export_is_saved_name(const char *name);
/* Removes an earlier result.json and the saved patches that it names, which must not stand beside
 * newer files. */
void export_remove_old(const char *folder);
