/* A job's subagents. Each is a job of its own, with the key KEY~NUMBER, that runs as a child actor.
 * A subagent starts from its parent's workspace, stops when the parent stops, and is asked to run
 * again when the parent resumes; one that has ended then just returns its outcome. delegation.c and
 * best_of_n.c use them, and handoff.c is the subagent's own side. */
#pragma once
#include "actors/job/job.h"
#include "store/job/state.h"

struct job;

struct subagent {
    uint32_t number;   /* of the call or the try that it is working for */
    uint32_t known_as; /* the number under which it was first started */
    bool is_try, cancels;
    uint32_t inputs; /* of its thread, when it was started; see store/job/threads.h */
    char *key;
    actor_id actor; /* 0 once it has replied */
    /* Set once it has replied. */
    struct job_request *reply;
    struct error *err; /* if it could not be opened */
};

struct job_subagents {
    struct map by_number;
    size_t running;
    uint32_t winner; /* the first try that has passed its check, or 0 */
};

struct subagent_request {
    uint32_t number, known_as; /* these differ for a follow-up */
    const char *task;
    const char *agent;  /* NULL for the parent's */
    const char *system; /* see struct subagent_plan */
    size_t group_size;  /* how many subagents share what is left of the parent's money */
    bool is_try, is_grader, is_advisor;
    bool cancels; /* it is opened only to be cancelled */
    bool only_frees_vms;
};

void subagents_start(struct job *job, const struct subagent_request *request);
void subagents_on_reply(void *self, struct message *reply);
/* Cancels or parks those that are running. Each still replies. */
void subagents_stop_all(struct job *job, bool cancels);
void subagents_stop(struct job *job, const struct subagent *subagent, bool cancels);
/* Returns NULL if it has not been started. */
struct subagent *subagents_find(const struct job_subagents *subagents, uint32_t number);
void subagents_forget(struct job_subagents *subagents, uint32_t number);
/* Parks the job because this subagent has parked, and passes on its question, if it has one. If
 * that has been answered meanwhile, it forgets the subagent instead, so that it is started again.
 */
void subagents_park_parent(struct job *job, const struct subagent *subagent);
/* Makes the subagent's warnings the job's own, so that the user sees them. */
void subagents_record_warnings(struct job *job, const struct subagent *subagent);
/* Forgets all subagents. */
void subagents_release(struct job_subagents *subagents);

static inline bool subagents_are_running(const struct job_subagents *subagents)
{
    return subagents->running > 0;
}

/* These are for a subagent that has replied. One that could not be opened counts as parked if the
 * cause may pass, and otherwise as failed. */
enum job_status subagent_status(const struct subagent *subagent);
const char *subagent_reason(const struct subagent *subagent);
/* Adds its usage to an event's. */
void subagent_add_usage(const struct subagent *subagent, cJSON *event);
/* Adds those of its warnings that the parent does not have yet. */
void subagent_list_new_warnings(const struct subagent *subagent, const struct job_state *parent,
                                struct list *warnings);
