/* A model's actor, one per entry in the config, shared by all jobs. */
#pragma once
#include "actors/model/request.h"
#include "actors/runtime/actor.h"
#include "store/job/usage.h"

struct model_call {
    struct request request;
    size_t turn;   /* how many replies the job has had; a replay goes by it */
    bool is_probe; /* a 500 is suspected to come from the request, so it is tried only briefly */
    long status;   /* out: HTTP's, of the last try */
    cJSON *reply;  /* out: a turn, with its "usage" and "stop" */
};
/* A request. It fails with ERR_UNAVAILABLE when retrying has not helped, ERR_TOO_LONG when the
 * conversation overflows the window, ERR_REFUSED when something else in it may be the cause,
 * ERR_BLOCKED, ERR_CANCELLED, or ERR_FAILED. */
extern const struct topic model_ask;

/* Notes to whoever asked, before the reply. One field is set. */
struct model_event {
    char *text;     /* more of the reply */
    char *thinking; /* more of the model's reasoning, or of a summary of it */
    char *trouble;  /* the text so far is void, and there will be another try */
    cJSON *wasted;  /* the usage of a try that gave no reply */
};
extern const struct topic model_event;

/* A note with no body. Its sender is then told of each pause that the provider asks for, and may
 * tell of those that others were asked for. */
extern const struct topic model_listen;
struct model_pause {
    char *entry;
    double seconds;
};
extern const struct topic model_pause;

/* Blocks, to fetch the key or read the script. 0 on failure. */
actor_id model_spawn(struct actor *parent, const cJSON *model, struct error *err);

/* The same in two steps, of which a worker can take the first. The second takes the endpoint. */
struct endpoint;
int model_open(struct endpoint *endpoint, const cJSON *model, struct error *err);
actor_id model_start(struct actor *parent, struct endpoint *endpoint, struct error *err);

/* The kinds of actor behind it. */
actor_id provider_spawn(struct actor *parent, struct endpoint *endpoint);
actor_id replay_spawn(struct actor *parent, const cJSON *model, struct error *err);
