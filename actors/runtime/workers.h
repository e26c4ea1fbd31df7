/* The thread pools for work that would block the loop. Threads start as they are needed.
 *
 * One job cannot hold up another. It has only a few of a pool's threads at a time, and jobs take
 * turns. If several jobs fill LANE_QUICK with long work, more threads are started. */
#pragma once
#include "actors/runtime/actor.h"

/* How many of one job's requests run in LANE_QUICK at once. */
#define QUICK_WORK_PER_JOB 2

/* `done` is called on the loop for each finished request. */
void workers_start(struct ev_loop *loop, void (*done)(struct message *request));
void workers_submit(enum lane lane, struct message *request);
/* All submitted work must have finished. */
void workers_stop(void);
