/* The threads that do what would block the loop. They start as they are needed. */
#pragma once
#include "actors/runtime/actor.h"

/* `done` is called on the loop for each request that has been worked on. */
void workers_start(struct ev_loop *loop, void (*done)(struct message *request));
void workers_submit(enum lane lane, struct message *request);
/* All work must be done. */
void workers_stop(void);
