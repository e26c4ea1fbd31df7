/* Finds the VMs that no job owns, and destroys them. It blocks, and is safe while jobs are
 * running. */
#pragma once
#include "actors/vm/record.h"

struct vm_sweep {
    struct store *store;
    cJSON *entries;    /* the config's VMs, whose drivers are asked which VMs exist; may be NULL */
    bool frees_copies; /* also delete every cached base and setup that is not in use */
    /* Results. */
    size_t destroyed;
    size_t left; /* orphans that could not be destroyed */
};

/* A work function and a release function for a struct vm_sweep. */
int orphan_gc_run(void *sweep, const atomic_bool *cancelled, struct error *err);
void orphan_gc_release(void *sweep);
