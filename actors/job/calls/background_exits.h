/* When a background command exits, the next result of any tool says so. The log records which exits
 * were reported, and a guest repeats its exits on each connection, so a restart loses none. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"

struct job;

struct background_exits {
    struct map unreported; /* a command's background_key -> its struct vm_exit */
};

void background_exits_on_note(void *self, struct message *note);
/* Adds the unreported exits to a result event and its text. */
void background_exits_report(struct job *job, cJSON *result, struct buf *text);
void background_exits_release(struct background_exits *exits);
