/* Writes the part of the system prompt that describes the job's environment. It starts no VM, so it
 * states only what is known without one. */
#pragma once
#include "config/resolved_agent.h"
#include "store/job/state.h"

struct date {
    char text[48]; /* such as "2026-03-09 (Monday)" */
};

struct date environment_today(void);
/* Returns the name of the VM on which the agent's commands run. */
const char *environment_vm(const struct agent_config *agent);
/* Blocks. Adds the lines about the operating system and its programs. `facts` come from
 * base_vm_facts. */
void environment_add_system(struct buf *out, const cJSON *facts, const char *state_folder);
/* Adds the whole description. `system` is the text from environment_add_system. */
void environment_add(struct buf *out, const struct agent_config *agent,
                     const struct job_state *state, const char *system);
