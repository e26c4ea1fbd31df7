/* The calls that make a new VM ready for the job's own. */
#pragma once
#include "actors/vm/sync.h"
#include "actors/vm/vm.h"
#include "vm/link.h"

/* Sends the variables and settings that every command gets. */
void preparation_configure(struct link *link, const cJSON *record, const cJSON *settings);
/* Lays the base down and makes the job's own git repository over it. */
void preparation_seed(struct vm_call *call, struct sync *sync, const struct history *history);
/* False if there is no setup script. */
bool preparation_setup(struct vm_call *call, const cJSON *settings);
/* -1 unless the setup script has succeeded. */
int preparation_judge_setup(const struct vm_call *call, struct error *err);
