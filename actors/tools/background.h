/* Commands that run in the background: their ids, and how the model learns that one has exited. */
#pragma once
#include "actors/vm/vm.h"

/* A background command's id is this prefix and the number of the call that started it. Models would
 * mistake a bare number for a process id. */
#define BACKGROUND_PREFIX "bg"

/* Returns the key of a command in a job_state's `processes` and `exited`. */
struct number_key background_key(uint32_t call_number);
/* Records in a result event that its text reports this command's exit. */
void background_mark_reported(cJSON *result, uint32_t call_number);
/* Adds the exit to a result event and its text, unless the result reports it already. */
void background_report_exit(cJSON *result, struct buf *text, const struct vm_exit *exit);
