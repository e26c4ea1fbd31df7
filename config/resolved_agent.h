/* All that one job runs with: its agent, with the model, tools and VMs that it names looked up,
 * and the job's own settings laid over them. */
#pragma once
#include "config/config.h"

/* `spec` may have "agent", "model", "vm", "setup", "check", "env" and "mounts". The result is the
 * agent's entry, where "name" is the agent's, "tools" is a list of entries that each have a "name"
 * and a "kind", and "vms" has the settings of each VM that "vm" or a tool names. "workspace" is
 * false if the agent has no check, and no tool that works on files or on a VM. "checks" lists
 * the check and the spec's "extra_check", which a server's caller gave; "check" is both, to show.
 */
cJSON *preset_make(const struct config *config, const cJSON *spec, struct error *err);
/* Whether "workspace" is true of the spec's agent, or of one that it hands over to. */
bool preset_needs_workspace(const struct config *config, const cJSON *spec);
/* The name of the model's entry. */
const char *preset_find_model(const struct config *config, const cJSON *spec, struct error *err);
/* The same, but it may add a vendor's model, so it comes before any job runs. */
const char *preset_choose_model(struct config *config, const cJSON *spec, struct error *err);
/* Adds the "hide" patterns that hold for a job: the default agent's, its own agent's and its
 * project's. A server's users choose the agent, so for its projects every agent's hold. */
void preset_list_hidden(const struct config *config, const cJSON *spec, struct list *patterns);
