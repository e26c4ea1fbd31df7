/* All of one model's secrets: its key, token or AWS credentials, and its secret headers. Those from
 * a command or a file are read again when a request finds them old, and after a refusal. */
#pragma once
#include "actors/model/auth.h"
#include "actors/runtime/actor.h"

struct credentials {
    struct credential main;
    struct list headers; /* "Name: value" for each secret header */
    struct list values;  /* every secret in the two above, for redaction */
    /* In seconds since 1970, since the steady clock stops while the machine sleeps. */
    double refresh_at; /* INFINITY if no source can change */
    double wait_at;    /* from then on, requests wait for the refresh */
    double expires;    /* INFINITY if no source says */
    unsigned version;  /* counts the refreshes */
    bool refused;      /* by the provider, and not yet refreshed */
    bool refreshing;
};

/* Blocks. Every value becomes known to secrets_redact. `cancelled` may be NULL. */
int credentials_fetch(struct credentials *credentials, const cJSON *model,
                      const atomic_bool *cancelled, struct error *err);
void credentials_release(struct credentials *credentials);
/* Overwrites these secrets, however short, and all others that the process knows. */
void credentials_redact(const struct credentials *credentials, char *text);

/* Whether a request may be sent now. Starts a refresh on a worker if one is due. `self` then gets a
 * reply on this topic, and passes it to credentials_refreshed. */
extern const struct topic credentials_topic;
bool credentials_ready(struct credentials *credentials, const cJSON *model, struct actor *self);
/* Returns false if the refresh failed and the old values have expired. */
bool credentials_refreshed(struct credentials *credentials, struct message *reply);
/* The provider has refused this version. Returns whether another try can have a newer one. */
bool credentials_refuse(struct credentials *credentials, unsigned version);
