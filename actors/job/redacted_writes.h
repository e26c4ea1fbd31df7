/* A model sees stars in place of a secret. If it writes them back to the file that had the secret,
 * the real value is restored. If that cannot be done exactly, the change is undone. */
#pragma once
#include "actors/runtime/actor.h"
#include "overlay/view.h"

struct job;

struct redacted_writes {
    struct tree *checked; /* the job's changes as of the last check */
};

/* Whether the model has ever written stars, and files have changed since the last check. */
bool redacted_writes_are_possible(const struct job *job);
extern const struct topic redacted_writes_topic;
/* Starts a check and returns true, or returns false if none is needed. */
bool redacted_writes_restore(struct job *job);
void redacted_writes_on_restored(void *self, struct message *reply);
void redacted_writes_release(struct redacted_writes *writes);
