/* The settings of a job that a person may change while they work with it. They are the "settings"
 * of its spec, a JSON object or NULL:
 *
 *   attached  the id of the session that answers the job's questions
 *   mode      "plan" while the job may not change anything
 *   tools     [{"name", "description", "parameters"}], whose calls that session answers
 *
 * A change has any of "attach" or "detach" (a session's id), "mode" and "tools". The
 * service can also replace the spec's "definition" with one. */
#pragma once
#include "config/job_spec.h"

/* The tools that every attached job has. */
#define ASK_TOOL "ask"
#define PROPOSE_PLAN_TOOL "propose_plan"

/* Returns whether the tools have changed. */
bool settings_apply(struct job_spec *spec, const cJSON *change);
void settings_detach(struct job_spec *spec);

/* Returns the id of the attached session, or NULL. */
const char *settings_attached(const struct job_spec *spec);
bool settings_is_plan_mode(const struct job_spec *spec);
const cJSON *settings_tools(const struct job_spec *spec);
