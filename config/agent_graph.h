/* The graph of agents: which ones an agent can start as subagents, or hand over to with "then". */
#pragma once
#include "config/config.h"
#include "config/job_spec.h"

/* Adds the name of every agent that can be reached from `agent`. It includes `agent` itself only if
 * another agent leads back to it. */
void agent_graph_list(const struct config *config, const char *agent, struct list *agents);
/* Validates the references from an entry of "agents" to other agents. */
int agent_graph_check(const struct config *config, const cJSON *agent, struct error *err);
/* A job ends under its last agent, so that agent inherits the check, the publishing settings and
 * the webhooks of the agents that handed over to it. */
void agent_graph_inherit(const struct config *config, const struct job_spec *spec, cJSON *resolved);
/* Describes the agents that each of the resolved agent's tools may start. For a subagent, it also
 * removes the settings that only a top-level job may have. */
void agent_graph_adjust(const struct config *config, const struct job_spec *spec, cJSON *resolved);
