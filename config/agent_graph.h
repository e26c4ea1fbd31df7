/* The agents that an agent can start or hand over to. */
#pragma once
#include "config/config.h"

/* Adds all that can follow from the agent; itself only if another leads back to it. */
void agent_graph_list(const struct config *config, const char *agent, struct list *agents);
/* The rules for an entry of "agents". */
int agent_graph_check(const struct config *config, const cJSON *agent, struct error *err);
/* The job ends under its last agent, so what the earlier ones wanted of its end passes to that. */
void agent_graph_inherit(const struct config *config, const cJSON *spec, cJSON *preset);
/* Makes a preset fit its place in a family, and tells its task tools of their agents. */
void agent_graph_shape_preset(const struct config *config, const cJSON *spec, cJSON *preset);
