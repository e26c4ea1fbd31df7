/* Resolves what one job runs with: its agent's entry in the config, with the tools and VMs that it
 * names looked up, and the job's own settings applied on top. */
#pragma once
#include "config/config.h"
#include "config/job_spec.h"

#define DEFAULT_USD_LIMIT 20

struct agent_limits {
    double turns, seconds;
    double repeats;      /* how many turns in a row may repeat an earlier one; 0 for no limit */
    bool has_usd_amount; /* the config gives a number of dollars */
    double usd;          /* that number, or INFINITY */
    bool sets_usd;       /* the config has the key, if only to turn the default limit off */
};

/* All pointers point into `json`. A zeroed struct is safe to read and to release. */
struct agent_config {
    cJSON *json; /* owns the data; read the fields below instead */
    const char *name;
    const char *next_agent; /* takes over when this agent has finished; or NULL */
    bool has_workspace;     /* false if it has no check, and no tool that uses files or a VM */
    bool has_mnt;           /* its VM has the folders of base/mnt.h */
    bool is_memory_off;
    const char *prompt;                    /* its addition to the system prompt, or "" */
    const cJSON *hide, *include, *protect; /* arrays of patterns, or NULL */
    struct agent_limits limits;
    const char *check;   /* all check commands on one line, for display; NULL if there are none */
    const cJSON *checks; /* an array: the check, then the "extra_check" of a server's caller */
    double check_timeout_s;
    const char *vm_name; /* the VM for the check, and for tools that name none */
    const cJSON *vms;    /* the settings of each VM in use, by name */
    cJSON *tools;        /* an array of settings, each with a "name" and a "kind" */
    const cJSON *policy; /* an array of rules, or NULL */
    const cJSON *publish, *webhooks;
};

/* On failure, `agent` is zeroed. */
int agent_config_resolve(struct agent_config *agent, const struct config *config,
                         const struct job_spec *spec, struct error *err);
void agent_config_release(struct agent_config *agent);
/* Returns the settings of a VM that the agent uses, or NULL. */
const cJSON *agent_config_vm(const struct agent_config *agent, const char *vm_name);
/* Returns the name of the VM that a tool runs on. */
const char *agent_config_vm_of_tool(const struct agent_config *agent, const cJSON *tool);

/* Adds the names of the tools of an entry of "agents", which may be NULL. */
void agent_config_list_tools(const cJSON *entry, struct list *tools);
/* Whether the spec's agent, or one that it hands over to, has a workspace. */
bool agent_config_needs_workspace(const struct config *config, const struct job_spec *spec);
/* Returns the config's name for the model that the spec would use. */
const char *agent_config_find_model(const struct config *config, const struct job_spec *spec,
                                    struct error *err);
/* Like agent_config_find_model, but it may add a vendor's default model to the config, so it must
 * be called before any job runs. */
const char *agent_config_choose_model(struct config *config, const struct job_spec *spec,
                                      struct error *err);
/* Adds the "hide" patterns that apply to a job: the default agent's, its own agent's and its
 * project's. A server's users choose the agent, so every agent's patterns apply to its projects. */
void agent_config_list_hidden(const struct config *config, const struct job_spec *spec,
                              struct list *patterns);
