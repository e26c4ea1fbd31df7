/* What a job does when its provider refuses a request, or reads only a part of it. recovery.h
 * chooses the steps. */
#pragma once
#include "base/json.h"

struct job;

/* Keeps the refusal for refusals_recover, or ends the job if the provider's policy blocked it. */
void refusals_note(struct job *job, const struct error *err, size_t request_size);
/* Records the next step of a recovery, or ends the job if none is left. */
void refusals_recover(struct job *job);
/* Returns true if the server truncated the prompt, and the reply is to be dropped for that. */
bool refusals_handle_truncation(struct job *job, const cJSON *reply);
