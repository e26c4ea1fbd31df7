/* Resolves what one job runs with: its agent's entry in the config, with the tools and VMs that it
 * names looked up, and the job's own settings applied on top. */
#pragma once
#include "config/config.h"

#define DEFAULT_USD_LIMIT 20

struct agent_limits {
    double turns, seconds;
    double repeats; /* how many turns in a row may repeat an earlier one; 0 for no limit */
    double usd;     /* INFINITY unless the config gives a number */
    bool sets_usd;  /* the config has the key, if only to turn the default limit off */
};

/* All pointers point into `json`. A zeroed struct is safe to read and to release. */
struct agent_config {
    cJSON *json; /* what preset_make returns */
    const char *name;
    const char *next_agent; /* takes over when this agent has finished; or NULL */
    bool has_workspace;     /* false if it has no check, and no tool that uses files or a VM */
    bool has_memory;
    struct agent_limits limits;
    const char *check; /* all check commands on one line, for display; NULL if there are none */
    double check_timeout_s;
    const char *vm_name; /* the VM for the check, and for tools that name none */
    const cJSON *vms;    /* the settings of each VM in use, by name */
    cJSON *tools;        /* an array of settings, each with a "name" and a "kind" */
    const cJSON *policy; /* an array of rules, or NULL */
    const cJSON *publish, *webhooks;
};

/* `spec` may have "agent", "model", "vm", "setup", "check", "env" and "mounts". On failure,
 * `agent` is zeroed. */
int agent_config_resolve(struct agent_config *agent, const struct config *config, const cJSON *spec,
                         struct error *err);
void agent_config_release(struct agent_config *agent);
/* Returns the settings of a VM that the agent uses, or NULL. */
const cJSON *agent_config_vm(const struct agent_config *agent, const char *vm_name);
/* Returns the name of the VM that a tool runs on. */
const char *agent_config_vm_of_tool(const struct agent_config *agent, const cJSON *tool);

/* Returns the resolved agent as JSON: its entry, with the fields that struct agent_config
 * describes. "checks" lists the check and the spec's "extra_check", which a server's caller gave.
 */
cJSON *preset_make(const struct config *config, const cJSON *spec, struct error *err);
/* Whether the spec's agent, or one that it hands over to, has a workspace. */
bool preset_needs_workspace(const struct config *config, const cJSON *spec);
/* Returns the config's name for the model that the spec would use. */
const char *preset_find_model(const struct config *config, const cJSON *spec, struct error *err);
/* Like preset_find_model, but it may add a vendor's default model to the config, so it must be
 * called before any job runs. */
const char *preset_choose_model(struct config *config, const cJSON *spec, struct error *err);
/* Adds the "hide" patterns that apply to a job: the default agent's, its own agent's and its
 * project's. A server's users choose the agent, so every agent's patterns apply to its projects. */
void preset_list_hidden(const struct config *config, const cJSON *spec, struct list *patterns);
