/* Runs jobs in the order asked, a number at a time. It takes the requests and notes of a job's
 * actor: job_run, and job_stop for all. A job that never started fails with ERR_CANCELLED after a
 * stop, or with ERR_UNAVAILABLE once an outage of its model has parked another. */
#pragma once
#include "actors/job/job.h"

actor_id scheduler_spawn(struct actor *parent, const struct services *services, size_t slots);
