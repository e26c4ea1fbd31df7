/* No call runs before the policy has allowed it, or a person whom the policy asks. Each decision
 * and each answer is logged first, so neither is asked for twice. */
#pragma once
#include "actors/job/calls/open_call.h"

struct job;

struct job_approval {
    actor_id policy; /* 0 until the first call */
};

/* For the first open call, if it is not allowed yet: asks the policy, parks the job to wait for a
 * person, or records the denial. */
void approval_step(struct job *job, const struct open_call *call);
void approval_on_decision(void *self, struct message *reply);
/* Takes ownership of a person's answer. An answer that is not for the waiting call is dropped. */
void approval_take_answer(struct job *job, cJSON *answer);
/* Has the policy decide on one call. */
void approval_ask_policy(struct job *job, const struct open_call *call);
