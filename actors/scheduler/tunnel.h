/* Carries a terminal's bytes between the server that a proxy has picked and the server that runs
 * the job. It uses the database's announcements, so servers need not be able to reach each other.
 * Each end is an actor below the cluster's, which passes it the announcements with its id. */
#pragma once
#include "actors/job/job.h"

/* A request to the cluster's actor, with a struct terminal_request. If no server answers in time,
 * it fails with ERR_BUSY and the socket comes back. */
extern const struct topic tunnel_open;

struct tunnel_note {
    cJSON *announcement;
};
extern const struct topic tunnel_announcement;

#define TUNNEL_ID_DIGITS 32

/* Starts the end that has the client's socket. It answers `request`, which is a tunnel_open. */
actor_id tunnel_dial(struct actor *parent, struct store *store, const char *id,
                     struct message *request);
/* Starts the end beside the job, in answer to the announcement of a tunnel_dial. Returns 0, or else
 * sets *socket to what the job is to use as the terminal. */
actor_id tunnel_accept(struct actor *parent, struct store *store, const cJSON *announcement,
                       int *socket);
