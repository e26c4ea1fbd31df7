/* What a job tells the outside world as it ends: its pull request and its webhooks. It publishes
 * before it logs its end, so after an outage or a crash, a resume tries again. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"

struct job;

struct publish_step {
    uint64_t request; /* 0 until publishing has begun */
    double began;     /* on the steady clock */
    unsigned moves;   /* how often the branch had moved when the job came to publish */
    bool is_stopped;  /* the job has been told to stop */
};

extern const struct topic publish_step_topic;
/* For a job that is done. Returns false if it has nothing to publish, or has tried already. */
bool publish_step_start(struct job *job);
/* For a job that has got a message after its end, or after it `was_stopped` between its answer and
 * its end. With "append", it first moves to its branch's tip. */
void publish_step_follow_branch(struct job *job, bool was_stopped);
void publish_step_cancel(struct publish_step *step);
void publish_step_on_done(void *self, struct message *reply);
/* Adds to an "end" event the names of the webhooks that are to be called for it. */
void publish_step_name_webhooks(struct job *job, cJSON *end);
