/* Opening a job: taking its lock, folding its log, and deciding whether it starts, resumes or has
 * ended already. */
#pragma once
#include "actors/runtime/actor.h"

struct job;

struct job_open {
    uint64_t request; /* to the worker that reads the log, until it has replied */
    bool holds_lock;
};

extern const struct topic open_topic;
void open_on_run(void *self, struct message *request);
void open_on_opened(void *self, struct message *reply);
void open_cancel(struct job_open *open);
/* Resolves the spec's agent, in place of any earlier one. */
int open_load_agent(struct job *job, struct error *err);
/* Releases the job's lock, if it has it. */
void open_unlock(struct job *job);
