/* An agent's "multiagent": the agents that it may start as threads, and its advisor.
 *
 * A stored agent has references with pinned versions, and {"type": "self"}. A session's agent has
 * the agents themselves in their place. */
#pragma once
#include "actors/service/objects/kind.h"

/* Applies the "multiagent" of the call's parameters to an agent that is being stored. */
int multiagent_apply(const struct service_call *call, struct object *agent, struct error *err);
/* Turns "self" into a reference, in an agent as it is shown. */
void multiagent_present(cJSON *shown);
/* Turns the references of an agent that has its "id" into agents. For one whose settings have
 * changed since, it brings its own entry up to date. */
int multiagent_expand(const struct service_call *call, cJSON *agent, struct error *err);
/* Returns the list of a session's agent, or NULL. It may also have the advisor. */
cJSON *multiagent_roster(const cJSON *agent);
/* Returns the id of the advisor's model, or NULL. */
const char *multiagent_advisor(const cJSON *agent);
cJSON *multiagent_new_advisor(const char *model);
/* Returns a copy of a session's agent as a thread has it. */
cJSON *multiagent_thread_agent(const cJSON *agent);
/* Adds the keys of config/roster.h to a session's definition. */
int multiagent_define(const struct service_call *call, const struct object *session,
                      cJSON *definition, struct error *err);
/* Fails unless each model that the definition's subagents use has a price. */
int multiagent_check_prices(const struct config *config, const cJSON *definition,
                            struct error *err);
