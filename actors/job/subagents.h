/* A job's subagents: jobs of their own, under the key KEY~NUMBER, that it runs as its children.
 * They begin with its workspace, stop when it stops, and are asked to run again when it goes on;
 * one that has ended then just gives its outcome. tasks.c and tries.c are the two uses. */
#pragma once
#include "actors/job/internal.h"

struct subagent {
    uint32_t number; /* of the call, or of the try */
    char *key;
    actor_id actor;            /* 0 once it has answered */
    struct job_request *order; /* then: what came back */
    struct error *err;
};

struct subagent_request {
    uint32_t number;
    uint32_t known_as; /* the number that it was first started under */
    const char *task, *agent;
    size_t of; /* how many share what is left of the job's dollars */
    bool is_try, cancels;
};

void subagent_start(struct job *job, const struct subagent_request *order);
/* NULL if it has not been started. */
struct subagent *subagent_find(const struct job *job, uint32_t number);
void subagent_forget(struct job *job, uint32_t number);
/* If it could not be opened: JOB_PARKED where the cause may pass, and JOB_FAILED otherwise. */
enum job_status subagent_status(const struct subagent *subagent);
const char *subagent_reason(const struct subagent *subagent);
/* Parks the job for a subagent that has parked, and passes on any question of its. */
void subagent_park_job(struct job *job, const struct subagent *subagent);
/* Puts what it has cost among an event's fields. */
void subagent_add_usage(const struct subagent *subagent, cJSON *event);
