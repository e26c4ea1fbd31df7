/* The subagents that a defined agent may start. They are in its definition (definition.h):
 *
 *   roster   {"agents": [{"name", "description", "model", "effort", "definition"}], "has_inline"}
 *            An entry with only a name and a description is the agent itself. With "has_inline",
 *            it may also start a copy of itself with a system prompt that it writes.
 *   advisor  the model that it can consult
 *
 * A model is a name in the config. A subagent's definition has neither key. */
#pragma once
#include "config/job_spec.h"

#define ROSTER_TOOL "task"
#define ADVISOR_TOOL "advisor"

/* Whether the config's agent, which may be NULL, allows definitions that have these keys. */
bool roster_is_allowed(const cJSON *base);
/* Adds the tools for the roster and the advisor to a resolved agent. */
void roster_add_tools(const cJSON *definition, cJSON *resolved);

/* These turn a copy of the parent's spec into a subagent's. `system` is NULL unless it is inline.
 */
void roster_choose_agent(struct job_spec *spec, const char *name, const char *system);
void roster_choose_advisor(struct job_spec *spec, const char *name);
