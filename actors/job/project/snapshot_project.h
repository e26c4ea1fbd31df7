/* Makes a job's base, which is the snapshot of the project that its changes are relative to. The
 * files come from a folder, repositories, an upload or a VM. */
#pragma once
#include "config/job_spec.h"
#include "config/resolved_agent.h"
#include "overlay/snapshot.h"
#include "overlay/view.h"
#include "store/store.h"

struct base_work {
    struct store *store;
    const struct config *config;
    struct job_spec spec;
    char *hide, *include; /* patterns, one per line */
    struct list skip;     /* absolute paths of reins's own folders */
    struct tree *seen;    /* as in a snapshot_request */
    struct view view;     /* the job's current files */
    cJSON *vm_facts;      /* the VM whose toolchains are to be listed, or NULL */
    cJSON *host_rules;    /* see user_repository_rules */
    /* If set, the view's base has the files that a VM has in this folder, and they become the job's
     * base. */
    char *workdir;
    const char *subfolder; /* as in a repository_source; not owned */
    bool is_fresh;         /* likewise */
    bool is_for_model;     /* also collect what the system prompt needs */
    /* The results. */
    struct list shown; /* the toolchains and dependency folders that the VM gets */
    char *scope;       /* the name under which the project's memories are kept */
    struct snapshot snapshot;
    cJSON *repos;         /* see snapshot_repos.h */
    cJSON *sizes;         /* set with a user's own repositories; see user_clones.h */
    struct tree *outside; /* as in a struct project_files */
};

/* A blocking work function. `work` is a struct base_work. */
int snapshot_project(void *work, const atomic_bool *cancelled, struct error *err);
void base_work_release(void *work);

/* Returns the data of a "base" event. */
cJSON *base_event(const struct base_work *work);
/* Returns the parameters that a VM's actor needs. `entry` is the VM's name in the config. */
cJSON *base_vm_facts(const struct job_spec *spec, const cJSON *base,
                     const struct agent_config *agent, const char *entry);
/* Returns an array of patterns as text, one per line. */
char *base_rules(const cJSON *patterns);
/* Returns the agent's and the job's "include" patterns as text, one per line. */
char *base_include_rules(const struct agent_config *agent, const struct job_spec *spec);
