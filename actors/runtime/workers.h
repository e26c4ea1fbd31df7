/* The thread pools for work that would block the loop. Threads start as they are needed. */
#pragma once
#include "actors/runtime/actor.h"

/* `done` is called on the loop for each finished request. */
void workers_start(struct ev_loop *loop, void (*done)(struct message *request));
void workers_submit(enum lane lane, struct message *request);
/* All submitted work must have finished. */
void workers_stop(void);
