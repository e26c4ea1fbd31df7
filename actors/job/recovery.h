/* Gets a job past a request that its provider refuses, whatever words the provider uses. Each step
 * takes out one more thing that could be the cause, and the request is sent again. The steps become
 * final with the next reply. If none helps, the cause lies elsewhere, and all are undone. */
#pragma once
#include "actors/model/request.h"
#include "base/error.h"
#include "store/job/state.h"

struct refused_request {
    struct error error;
    size_t weight; /* of the request */
};

/* The data of the event for the next step, and its type. NULL if no step is left. `request` is up
 * to date with the conversation, and no turn is shed. Without a `refusal`, the last step could not
 * make the request any smaller. */
cJSON *recovery_next_step(const struct job_state *state, const struct request *request,
                          const struct refused_request *refusal, enum event_type *type);
/* The data of the "recovery" event that undoes the steps. */
cJSON *recovery_give_up(bool is_blocked);
/* Whether something must be removed before the request is sent at all: what a policy has blocked,
 * or more images than providers take. The second gives the data of the "recovery" event. */
bool recovery_is_due(const struct job_state *state, const struct request *request);
cJSON *recovery_due_step(const struct job_state *state, const struct request *request);
