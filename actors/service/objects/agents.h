/* Agents that users define. Each change makes a version, which is kept. */
#pragma once
#include "actors/service/objects/kind.h"

#define AGENT_TOOLSET "agent_toolset_20260401"

/* Applies the settings that `params` has to an agent's data, with their defaults filled in, and
 * checks the result against what the config allows the caller. */
int agent_apply(const struct service_call *call, const cJSON *params, cJSON *agent,
                struct error *err);
/* Returns the agent that a reference names, as a session shows it, or NULL. A reference is an id,
 * or {"id", "version"} with any settings that replace the agent's. */
cJSON *agent_resolve(const struct service_call *call, const cJSON *reference, struct error *err);
/* Reads one version of the caller's agent with this id. */
int agent_find_version(const struct service_call *call, const char *agent, int64_t number,
                       struct object *version, struct error *err);
/* The same for an entry of a roster, as a thread shows it. */
cJSON *agent_resolve_member(const struct service_call *call, const cJSON *reference,
                            struct error *err);
/* Returns the config's name for the model that has this name or id, or NULL. */
const char *agent_find_model(const struct service_call *call, const char *id, struct error *err);

/* toolsets.c */
/* Fills in the defaults of an agent's "tools", and checks them. */
int toolsets_complete(const struct service_call *call, cJSON *agent, struct error *err);
/* Adds the "tools" and "client_tools" of a definition. */
void toolsets_define(const cJSON *agent, cJSON *definition);
