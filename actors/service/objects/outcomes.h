/* A session's outcomes. Each is a message with a rubric (store/job/rubric.h), and an object that
 * has its description. Its progress is read from the job's log. */
#pragma once
#include "actors/service/objects/kind.h"

/* Gives a user.define_outcome event its "outcome_id" and its defaults. */
void outcome_complete_event(const struct service_call *call, cJSON *event, const char *label);
/* The same, and it reads a rubric that is a file, and adds the outcome's object to the change.
 * `label` tells it apart from the call's others. */
int outcome_accept(const struct service_call *call, struct object_change *change, cJSON *event,
                   const char *label, struct error *err);
/* Returns the message for the job, from an event that was accepted. */
cJSON *outcome_message(const cJSON *event);
/* Returns the session's "outcome_evaluations", or NULL. `job` is its job's summary. */
cJSON *outcomes_show(const struct service_call *call, const struct object *session,
                     const cJSON *job, struct error *err);
