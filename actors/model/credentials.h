/* All of one model's secrets: its key, token or AWS credentials, and its secret headers. Secrets
 * from a command or a file are read again when they are about to expire, and after the provider has
 * rejected them. */
#pragma once
#include "actors/model/auth.h"
#include "actors/runtime/actor.h"

struct credentials {
    struct credential main;
    struct list headers; /* "Name: value" for each secret header */
    struct list values;  /* every secret in `main` and `headers`, for redaction */
    /* Times are in seconds since 1970, because the steady clock stops while the machine sleeps. */
    double refresh_at; /* INFINITY if no source can change */
    double wait_at;    /* after this time, requests wait for the refresh */
    double expires;    /* INFINITY if no source reports an expiry */
    unsigned version;  /* counts the refreshes */
    bool refused;      /* the provider has rejected them, and they are not yet refreshed */
    bool refreshing;
};

/* Reads the secrets of a model's entry, and registers each with secrets_redact. Blocks. `cancelled`
 * may be NULL. */
int credentials_fetch(struct credentials *credentials, const cJSON *entry,
                      const atomic_bool *cancelled, struct error *err);
void credentials_release(struct credentials *credentials);
/* Redacts these secrets in `text`, however short they are, and all other known secrets. */
void credentials_redact(const struct credentials *credentials, char *text);

/* credentials_ready returns true if a request may be sent now. If a refresh is due, it starts one
 * on a worker. `self` then gets a reply on this topic, and must pass it to
 * credentials_refreshed. */
extern const struct topic credentials_topic;
bool credentials_ready(struct credentials *credentials, const cJSON *entry, struct actor *self);
/* Returns false if the refresh failed and the old values have expired. */
bool credentials_refreshed(struct credentials *credentials, struct message *reply);
/* Records that the provider has rejected this version. Returns true if a retry can get a newer
 * one. */
bool credentials_refuse(struct credentials *credentials, unsigned version);
