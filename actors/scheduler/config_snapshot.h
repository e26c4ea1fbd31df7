/* One reading of a server's config, with the actors of its models. After a reload, the old snapshot
 * lives for as long as a job or a request uses it. References are counted on the loop only. */
#pragma once
#include "actors/job/job.h"
#include "actors/model/http_attempt.h"

struct config_snapshot {
    int references;
    struct config config;
    struct services services;
    struct endpoint *endpoints; /* one for each model, until config_snapshot_start takes them */
};

/* The body of a request or a note. It holds a reference. */
struct config_snapshot_note {
    char *path; /* of the config, or NULL for the default */
    struct config_snapshot *config_snapshot;
};

/* As a note, it tells an actor to use this snapshot for all new work. */
extern const struct topic config_snapshot_topic;
/* Work on a note with a `path`: reads the config and fetches the models' keys. */
int config_snapshot_read(void *note, const atomic_bool *cancelled, struct error *err);
/* Starts the models' actors below `parent`. The other services are copied from `shared`. */
int config_snapshot_start(struct config_snapshot *config_snapshot, struct actor *parent,
                          const struct services *shared, struct error *err);
struct config_snapshot *config_snapshot_retain(struct config_snapshot *config_snapshot);
void config_snapshot_drop(struct config_snapshot *config_snapshot);

/* Returns a number from the config's "server". */
double server_setting(const struct config *config, const char *key, double fallback);
/* Returns a user's own setting from "users", or else the one in "each_user". */
double server_user_setting(const struct config *config, const char *user, const char *key,
                           double fallback);
