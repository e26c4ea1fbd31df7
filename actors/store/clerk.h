/* The store's actor. It commits the appends of many jobs with one sync, and brings running jobs
 * the mail that other processes leave for them. It also has the audit's entries sealed. */
#pragma once
#include "actors/runtime/actor.h"
#include "actors/store/store.h"

/* A request with a struct append. ERR_BUSY if the job has passed to another owner. */
extern const struct topic clerk_append;

struct clerk_note {
    char *key;
    cJSON *letter;
};
/* A note with a `key`: the sender gets that job's mail until it stops. */
extern const struct topic clerk_watch;
/* A note with a `letter`. It is repeated until an append says that it has been dealt with. */
extern const struct topic clerk_mail;

actor_id clerk_spawn(struct actor *parent, struct store *store);
