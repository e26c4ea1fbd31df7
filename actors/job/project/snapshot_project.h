/* Takes a job's base, from a folder, a repository, an upload or a VM. */
#pragma once
#include "config/config.h"
#include "overlay/snapshot.h"
#include "overlay/view.h"
#include "store/store.h"

struct base_work {
    struct store *store;
    const struct config *config;
    cJSON *spec;          /* "project", or "repo" and "ref"; "personal" */
    char *hide, *include; /* rules, one a line */
    struct list skip;
    struct tree *seen; /* as in a snapshot_request */
    struct view view;  /* the job's */
    cJSON *vm_facts;   /* of the VM whose toolchains are to be listed, or NULL */
    char *workdir;     /* if set, the view's base is what a VM has there, and becomes the job's */
    bool is_for_model; /* so what the prompt needs is found too */
    /* Out. */
    struct list shown;
    char *scope; /* of its memory */
    struct snapshot snapshot;
    struct tree *outside; /* as in a struct project_files */
};

/* Blocks, as a work function on a struct base_work. */
int base_take(void *work, const atomic_bool *cancelled, struct error *err);
void base_work_release(void *work);

/* The data of a "base" event. */
cJSON *base_event(const struct base_work *work);
/* The facts that a VM's actor needs: `entry` names the VM in the preset. */
cJSON *base_vm_facts(const cJSON *spec, const cJSON *base, const cJSON *preset, const char *entry);
/* A preset's list of patterns as rules, one a line. */
char *base_rules(const cJSON *preset, const char *key);
/* The same for the agent's and the job's "include". */
char *base_include_rules(const cJSON *preset, const cJSON *spec);
