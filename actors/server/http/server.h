/* The HTTP server's actor: libmicrohttpd, driven by the loop. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* Takes ownership of the listening socket. It uses TLS if the config has a certificate, and reloads
 * on a config_snapshot_topic note. Returns 0 on failure. */
actor_id server_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                      actor_id scheduler, int listener, struct error *err);

/* A request with no body. The server accepts no more connections, and replies when it has answered
 * the requests that it has, or after half a second. Streams and terminals are not waited for. */
extern const struct topic server_drain;

/* Fails if the config has a certificate and a key that a server could not use. Blocks. */
int server_check_tls(const struct config *config, struct error *err);
