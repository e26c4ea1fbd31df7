/* A follow-up that continues on a folder as it is now. The folder becomes the job's new base, and
 * the job's changes that nobody has applied there yet are merged onto it. */
#pragma once
#include "actors/runtime/actor.h"

struct job;

extern const struct topic rebase_topic;
void rebase_start(struct job *job);
void rebase_on_done(void *self, struct message *reply);
