/* The store's actor. It commits the appends of many jobs with one sync, and brings running jobs
 * the mail that other processes leave for them. It also has the audit's entries sealed. */
#pragma once
#include "actors/events/bus.h"
#include "store/store.h"

/* A request with a struct append. ERR_BUSY if the job has passed to another owner. */
extern const struct topic log_writer_append;

struct log_writer_note {
    char *key;
    cJSON *inbox_message;
};
/* A note with a `key`: the sender gets that job's mail until it stops. */
extern const struct topic log_writer_watch;
/* A note with a `letter`. It is repeated until an append says that it has been dealt with. */
extern const struct topic log_writer_inbox;

actor_id log_writer_spawn(struct actor *parent, struct event_bus *bus);
