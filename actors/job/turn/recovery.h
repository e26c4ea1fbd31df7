/* Gets a job past a request that its provider refuses, whatever the provider's error says. Each
 * step removes one more thing that could be the cause, and the request is sent again. The steps
 * become final with the next reply. If none helps, the cause lies elsewhere, and all are undone. */
#pragma once
#include "actors/model/request.h"
#include "base/error.h"
#include "store/job/state.h"

struct refused_request {
    struct error error;
    size_t request_size; /* see request_estimated_size */
};

/* Returns the data of the next step's event and sets its type, or returns NULL if no step is left.
 * `request` must be up to date, and the state must have all its turns. `refusal` is NULL if the
 * last step could not make the request any smaller. */
cJSON *recovery_next_step(const struct job_state *state, const struct request *request,
                          const struct refused_request *refusal, enum event_type *type);
/* Returns the data of the "recovery" event that undoes the steps. */
cJSON *recovery_give_up(bool is_blocked);
/* Whether something must be removed before the request is sent at all: what a policy has blocked,
 * or more images than providers take. The second function returns the data of the event for that.
 */
bool recovery_is_due(const struct job_state *state, const struct request *request);
cJSON *recovery_due_step(const struct job_state *state, const struct request *request);
