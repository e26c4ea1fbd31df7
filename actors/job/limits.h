/* The job's clock, and ending a job at a limit. next_limit in next_step.h finds the limit. */
#pragma once
#include "actors/job/next_step.h"
#include "actors/runtime/actor.h"

struct job;

struct job_limits {
    double began; /* on the steady clock; moved back by the time that earlier processes used */
};

void limits_start_clock(struct job_limits *limits, double seconds_used);
/* Takes seconds that were not the job's fault off its clock. */
void limits_refund_seconds(struct job_limits *limits, double seconds);
double limits_seconds_used(const struct job_limits *limits);
double limits_seconds_left(const struct job *job);

/* A timer that ends the job when its time is up, even during a call. */
extern const struct topic limits_deadline;
void limits_set_deadline(struct job *job);
void limits_clear_deadline(struct job *job);
void limits_on_deadline(void *self, struct message *tick);

void limits_end_job(struct job *job, enum job_limit limit);
