/* Takes the model's turns in a trial that has none. The oracle puts the solution's files into the
 * workspace, and runs its script as a call to bash. `nop` ends at once. */
#pragma once
#include "base/json.h"

struct job;

/* Each returns false if the job has a model. */
bool solver_record_prompt(struct job *job);
bool solver_take_turn(struct job *job);
/* Warns if the solution's script has failed. */
void solver_note_result(struct job *job, const cJSON *result);
