/* The actor that writes jobs' logs. It commits the appends of many jobs with one sync, and then
 * publishes their events. It also polls for the inbox messages that other processes leave for the
 * running jobs, and seals the audit log's new entries. */
#pragma once
#include "actors/events/bus.h"
#include "store/store.h"

/* A request with a struct append. It fails with ERR_BUSY if another process has claimed the job. */
extern const struct topic log_writer_append;

struct log_writer_note {
    char *key;
    cJSON *inbox_message;
};
/* A note with a `key`. The sender gets that job's inbox messages until it stops. */
extern const struct topic log_writer_watch;
/* A note with an `inbox_message`. It is repeated until an append marks the message as handled. */
extern const struct topic log_writer_inbox;

actor_id log_writer_spawn(struct actor *parent, struct event_bus *bus);
