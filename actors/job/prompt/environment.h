/* What the system prompt says of the place where a job works. It starts no VM for that, and says
 * nothing that is not known without one. */
#pragma once
#include "store/job/state.h"

struct date {
    char text[48]; /* such as "2026-03-09 (Monday)" */
};

struct date environment_today(void);
/* The name of the VM on which the agent's commands run. */
const char *environment_vm(const cJSON *preset);
/* Blocks. Adds the lines on the system and its tools. `facts` come from base_vm_facts. */
void environment_add_system(struct buf *out, const cJSON *facts, const char *state_folder);
/* `system` is what environment_add_system gave. */
void environment_add(struct buf *out, const cJSON *preset, const struct job_state *state,
                     const char *system);
