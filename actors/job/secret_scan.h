/* Before a job ends or parks, its changes are searched for the secrets that this process knows. The
 * files that have one are logged, since the next process may not know the same secrets. */
#pragma once
#include "actors/runtime/actor.h"
#include "overlay/view.h"

struct job;

struct secret_scan {
    struct tree *scanned; /* the job's changes as of the last scan */
};

extern const struct topic secret_scan_topic;
/* Returns false if nothing has changed since the last scan. */
bool secret_scan_start(struct job *job);
void secret_scan_on_done(void *self, struct message *reply);
/* Adds the files in which a subagent's scan found a secret. */
void secret_scan_flag(struct job *job, const struct tree *files);
void secret_scan_release(struct secret_scan *scan);
