/* What others need to know of commands. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"

#define COMMAND_OUTPUT_BYTES 16000
/* A background command's id is this and its call's number. A bare number would pass for a pid. */
#define PROCESS_PREFIX "bg"

/* The call number in the "id" of a call of process, or 0. */
uint32_t process_number(const cJSON *arguments);
/* Records in a result that it tells the model of a background command's exit. */
void process_note_told(cJSON *result, uint32_t number);
/* The number in decimal, as a job_state has it. */
struct number_key process_key(uint32_t number);
