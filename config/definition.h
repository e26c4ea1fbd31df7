/* An agent that a server's user has defined. It is a spec's "definition", and is laid over the
 * config's agent that the spec names. That agent's VM, tools, policy and limits bound what it can
 * do. A definition is stored in the job's log, so it holds ids and never a secret.
 *
 *   name, prompt   its name, and its addition to the system prompt
 *   files          the files in /mnt/session/uploads, as tree_to_json writes them
 *   tools          [{"name", "asks"}]: those of the config's agent that it uses. A call to a tool
 *                  with "asks" needs approval even if the policy allows it
 *   repos          {FOLDER: {"repo", "ref", "token", "variable"}}: its owner's repositories. The
 *                  token is {"type", "id", "secret"}, which names a stored secret, and the VM has
 *                  its placeholder in the variable
 *   roster, advisor  its subagents; see roster.h
 *   client_tools   [{"name", "description", "parameters", "asks"}], which its owner runs */
#pragma once
#include "config/config.h"
#include "config/job_spec.h"

/* Returns the name of the config's agent on which this user's definitions are based. */
const char *definition_base_agent(const struct config *config, const char *user);
/* Returns the entry of "agents" that the definition makes of `base`, which may be NULL. */
cJSON *definition_make_agent(const cJSON *definition, const cJSON *base);
/* Adds what an entry of "agents" cannot say, once its tools and VMs are resolved. */
void definition_apply(const cJSON *definition, cJSON *resolved);
