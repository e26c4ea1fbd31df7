/* The server's jobs that want a slot. A job wants one when it is made, when it gets mail, and a
 * while after it has parked. It blocks. */
#pragma once
#include "actors/store/store.h"

/* Frees the jobs of holders that are gone. A holder is a key that its server has locked. */
int queue_recover(struct store *store, struct error *err);
/* Adds {"owner", "running", "served"} for each user who has a job waiting. */
int queue_owners(struct store *store, cJSON *owners, struct error *err);
/* Takes that user's oldest waiting job; with NULL, one that is to be cancelled. *key stays NULL if
 * there is none. */
int queue_take(struct store *store, const char *holder, const char *owner, char **key,
               struct error *err);
/* Takes one job, waiting or not. ERR_BUSY if a server has it. */
int queue_take_this(struct store *store, const char *holder, const char *key, struct error *err);
/* `due` is when it wants a slot again: 0 for never, and below 0 for as before. With `heeds_mail`,
 * unread mail makes that now. */
int queue_release(struct store *store, const char *holder, const char *key, double due,
                  bool heeds_mail, struct error *err);
/* How many jobs of this user wait. */
int queue_length(struct store *store, const char *owner, int64_t *length, struct error *err);
