/* A subagent's own side: it takes work from its parent when it opens, and returns the outcome when
 * it closes. Except for handoff_return_work, these do nothing in a job that is not a subagent. */
#pragma once
#include "actors/job/job.h"

struct job;

/* Whether the parent has handed over work that this job has not seen yet. */
bool handoff_has_new_work(const struct job *job);
/* Records that work: the parent's files, and any follow-up. */
void handoff_take_work(struct job *job);
/* Passes on the parent's cancellation, its need for prices, and a person's approval. */
void handoff_follow_parent(struct job *job);
void handoff_return_work(struct job *job);
/* Accepts NULL. */
void handoff_free(struct subagent_handoff *handoff);
