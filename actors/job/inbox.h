/* Handles the messages that other processes leave for a job; store/inbox_type.h lists them. Where a
 * function takes an `inbox`, that is the array of messages that waited when the job was opened. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"
#include "config/job_spec.h"

struct job;

/* Handles the waiting messages, and asks the log writer for later ones. */
void inbox_watch(struct job *job, const cJSON *inbox);
void inbox_on_message(void *self, struct message *note);
/* Returns true if there is a message for the model, which reopens the job. Of the messages before
 * that one, a new base or spending limit is recorded, and the rest have come too late.
 * `reopens` says that the job will run again even without such a message. */
bool inbox_handle_for_ended_job(struct job *job, const cJSON *inbox, bool reopens);
/* Returns the spec of a message that asks for a new attempt, or NULL. The caller frees it. */
struct job_spec *inbox_retry_spec(const cJSON *inbox);
/* Handles the first messages, as far as they need no running job. Returns true if none is left. */
bool inbox_handle_for_parked_job(struct job *job, const cJSON *inbox);
