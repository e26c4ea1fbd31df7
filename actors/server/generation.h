/* One reading of the config, with the actors of its models. After a reload the old one lives on
 * for as long as a job or a request uses it. References are counted on the loop only. */
#pragma once
#include "actors/job/job.h"
#include "actors/model/transfer.h"

struct generation {
    int references;
    struct config config;
    struct services services;
    struct endpoint *endpoints; /* of the models in order, from reading it until it starts */
};

/* The body of a request or a note that carries a reference. */
struct generation_note {
    char *path;
    struct generation *generation;
};

/* Work on a note with a `path`, which may be NULL: reads the config and fetches the models' keys.
 * As a note, it gives an actor the generation for all new work. */
extern const struct topic generation_topic;
int generation_read(void *note, const atomic_bool *cancelled, struct error *err);
/* Starts its models below `parent`. Of `shared` it takes all but the config and the models. */
int generation_start(struct generation *generation, struct actor *parent,
                     const struct services *shared, struct error *err);
struct generation *generation_retain(struct generation *generation);
void generation_drop(struct generation *generation);

/* A setting of "server"; for a user, their own under "users" comes first. */
double server_setting(const struct config *config, const char *key, double fallback);
double server_user_setting(const struct config *config, const char *user, const char *key,
                           double fallback);
