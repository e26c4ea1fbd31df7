/* Finds the VMs that no job owns, and destroys them. It blocks, and is safe beside running jobs. */
#pragma once
#include "actors/vm/record.h"

struct vm_sweep {
    struct store *store;
    cJSON *entries; /* the config's VMs, whose drivers are asked what exists; may be NULL */
    bool frees_copies;
    /* Out. */
    size_t destroyed, left;
};

int orphan_gc_run(void *sweep, const atomic_bool *cancelled, struct error *err);
void orphan_gc_release(void *sweep);
