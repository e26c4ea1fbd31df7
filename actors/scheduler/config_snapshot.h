/* One reading of the config, with the actors of its models. After a reload the old one lives on
 * for as long as a job or a request uses it. References are counted on the loop only. */
#pragma once
#include "actors/job/job.h"
#include "actors/model/http_attempt.h"

struct config_snapshot {
    int references;
    struct config config;
    struct services services;
    struct endpoint *endpoints; /* of the models in order, from reading it until it starts */
};

/* The body of a request or a note that carries a reference. */
struct config_snapshot_note {
    char *path;
    struct config_snapshot *config_snapshot;
};

/* Work on a note with a `path`, which may be NULL: reads the config and fetches the models' keys.
 * As a note, it gives an actor the generation for all new work. */
extern const struct topic config_snapshot_topic;
int config_snapshot_read(void *note, const atomic_bool *cancelled, struct error *err);
/* Starts its models below `parent`. Of `shared` it takes all but the config and the models. */
int config_snapshot_start(struct config_snapshot *config_snapshot, struct actor *parent,
                          const struct services *shared, struct error *err);
struct config_snapshot *config_snapshot_retain(struct config_snapshot *config_snapshot);
void config_snapshot_drop(struct config_snapshot *config_snapshot);

/* A setting of "server"; for a user, their own under "users" comes first. */
double server_setting(const struct config *config, const char *key, double fallback);
double server_user_setting(const struct config *config, const char *user, const char *key,
                           double fallback);
