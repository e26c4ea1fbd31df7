/* Records the commits that the model has made, so that a pull request can have them. The search at
 * a job's end (lost_work.h) reports them, and a worker checks what it has sent. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"
#include "overlay/tree.h"

struct job;

/* Adds the variables that make the search look for commits, if the job could be published. */
void commits_add_limits(const struct job *job, struct buf *script);
/* `description` comes from the sandbox, and is modified. `stream` may be NULL. */
void commits_take_finding(struct job *job, char *description, const struct entry *stream);
/* Records that a subagent has made commits, if its `log` says so. Only their files are taken. */
void commits_note_subagent(struct job *job, const cJSON *log);

extern const struct topic commits_topic;
void commits_on_read(void *self, struct message *reply);
