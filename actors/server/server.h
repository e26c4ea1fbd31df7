/* The HTTP server's actor: libmicrohttpd, driven by the loop. */
#pragma once
#include "actors/server/generation.h"

/* Takes the listening socket. It uses TLS if the config has a certificate, and takes notes on
 * generation_topic. 0 on failure. */
actor_id server_spawn(struct actor *parent, struct generation *generation, actor_id dispatcher,
                      int listener, struct error *err);
