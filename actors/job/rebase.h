/* Moves a job to a new base: a folder as it is now, or the tip of the branch that the job is
 * published to. The job's changes that are not there yet are merged onto it. */
#pragma once
#include "actors/runtime/actor.h"

struct job;

extern const struct topic rebase_topic;
/* Makes the job's next step a move to its branch's tip. Unless it `is_required`, a forge's refusal
 * leaves the job on its base, with a warning. */
void rebase_record_move_to_branch(struct job *job, bool is_required);
void rebase_start(struct job *job);
void rebase_on_done(void *self, struct message *reply);
