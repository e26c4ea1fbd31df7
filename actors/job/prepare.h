/* Getting a job ready to ask its model: taking the base, which is the snapshot of the project, and
 * writing the prompt. */
#pragma once
#include "actors/runtime/actor.h"

struct base_work;
struct job;

struct job_prepare {
    bool is_prompt_outdated; /* a defined agent needs a new one; see defined_agent_reload */
    /* The open request for the base. It is not among the awaited ones, since a job that parks must
     * still get its reply. */
    uint64_t base_request;
    bool workdir_is_empty; /* the VM's "workdir" has no files, so the base comes from the project */
};

/* Starts on whatever is missing. */
void prepare_step(struct job *job);
/* Starts the next step of a new job while its log is being written, if that step only reads. */
void prepare_during_commit(struct job *job);
struct base_work *prepare_new_base_work(const struct job *job);
void prepare_cancel(struct job_prepare *prepare);

extern const struct topic prepare_base_topic, prepare_prompt_topic;
/* For the reply to a PURPOSE_READ_WORKDIR call. */
void prepare_on_workdir(struct job *job, struct message *reply);
void prepare_on_base(void *self, struct message *reply);
void prepare_on_prompt_sources(void *self, struct message *reply);

static inline bool prepare_is_taking_base(const struct job_prepare *prepare)
{
    return prepare->base_request != 0;
}
