/* The server's jobs that want a slot. A job wants one when it is made, when it gets mail, and a
 * while after it has parked. It blocks. */
#pragma once
#include "store/store.h"

/* How the key of a holder begins. */
#define QUEUE_SERVER "/server-"

/* Frees the jobs of holders that are gone. A holder is a key that its server has locked. */
int queue_recover(struct store *store, struct error *err);
/* Adds {"owner", "running", "served"} for each user who has a job waiting. */
int queue_owners(struct store *store, cJSON *owners, struct error *err);
/* Takes that user's oldest waiting job, unless other servers have filled their `slots`; with NULL,
 * one that is to be cancelled. *key stays NULL if there is none. */
int queue_take(struct store *store, const char *holder, const char *owner, int64_t slots,
               char **key, struct error *err);
/* Takes one job, waiting or not. ERR_BUSY if a server has it. */
int queue_take_this(struct store *store, const char *holder, const char *key, struct error *err);
/* `due` is when it wants a slot again: 0 for never, and below 0 for as before. With `heeds_mail`,
 * unread mail makes that now. */
int queue_release(struct store *store, const char *holder, const char *key, double due,
                  bool heeds_mail, struct error *err);
/* Adds the keys of a holder's jobs to a set. */
int queue_held(struct store *store, const char *holder, struct map *keys, struct error *err);
/* Fails unless the job is there, and has had no owner since the one with this epoch. */
int queue_check_epoch(struct store *store, const char *key, int64_t epoch, struct error *err);

struct queue_load {
    int64_t servers, held, own;
};

/* Of a shared store: how many servers live, and how many jobs all of them and this one hold. */
int queue_weigh(struct store *store, const char *holder, struct queue_load *load,
                struct error *err);
/* How many jobs of this user wait. */
int queue_length(struct store *store, const char *owner, int64_t *length, struct error *err);
