/* Turns a job's agent into the one that grades its work by a rubric. */
#pragma once
#include "base/json.h"

/* Keeps those of the agent's tools that inspect, and adds the verdict tool. Its VMs, policy and
 * limits stay. */
void grader_agent_adjust(cJSON *resolved);
