/* The HTTP server's actor: libmicrohttpd, driven by the loop. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* Takes ownership of the listening socket. It uses TLS if the config has a certificate, and reloads
 * on a config_snapshot_topic note. Returns 0 on failure. */
actor_id server_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                      actor_id scheduler, int listener, struct error *err);
