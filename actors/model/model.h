/* The model actor. There is one for each model in the config, and all jobs share it. */
#pragma once
#include "actors/model/request.h"
#include "actors/runtime/actor.h"
#include "store/job/usage.h"

struct model_call {
    struct request request;
    size_t turn; /* how many replies the job has had; a replay model picks its line by this */
    bool may_cause_500; /* the request itself is suspect, so a 500 is retried only once */
    long status;        /* out: the HTTP status of the last attempt */
    cJSON *reply;       /* out: a turn, with its "usage" and "stop" */
};
/* A request with a struct model_call. It fails with ERR_UNAVAILABLE if retrying has not helped,
 * ERR_TOO_LONG if the conversation overflows the context window, ERR_REFUSED if something else in
 * the conversation may be the cause, ERR_BLOCKED, ERR_CANCELLED, or ERR_FAILED. */
extern const struct topic model_ask;

/* A note that the requester gets before the reply. Exactly one field is set. */
struct model_event {
    char *text;          /* more of the reply */
    char *thinking;      /* more of the model's reasoning, or of a summary of it */
    char *warning;       /* the attempt failed and will be retried, so discard its text */
    cJSON *wasted_usage; /* the usage of an attempt that produced no reply */
};
extern const struct topic model_event;

/* A note with no body. Its sender then gets a model_pause note whenever the provider asks for a
 * pause. It may also send model_pause notes, to pass on the pauses that other servers were asked
 * for. */
extern const struct topic model_listen;
struct model_pause {
    char *model_name;
    double seconds;
};
extern const struct topic model_pause;

/* Blocks while it fetches the key or reads the replay script. Returns 0 on failure. */
actor_id model_spawn(struct actor *parent, const cJSON *entry, struct error *err);

/* model_spawn in two steps, so that a worker can do the blocking model_open. model_start takes
 * ownership of the endpoint's contents. */
struct endpoint;
int model_open(struct endpoint *endpoint, const cJSON *entry, struct error *err);
actor_id model_start(struct actor *parent, struct endpoint *endpoint, struct error *err);

/* The two kinds of model actor, which only model_start spawns. */
actor_id provider_spawn(struct actor *parent, struct endpoint *endpoint);
actor_id replay_spawn(struct actor *parent, const struct model_config *model, struct error *err);
