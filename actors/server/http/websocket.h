/* A terminal over a WebSocket, which is the only upgrade that a browser can ask for.
 *
 * A browser cannot set headers either, so it offers two subprotocols: TERMINAL_PROTOCOL, and
 * "bearer.TOKEN". Binary messages carry the same bytes as an upgrade to TERMINAL_PROTOCOL does.
 * A browser also reads without limit, so the server sends only 256 KiB ahead: a text message holds
 * the number of bytes that the client has shown since its last one. */
#pragma once
#include <microhttpd.h>

#include "actors/server/api.h"

bool websocket_is_requested(const struct api_call *call);
/* Returns the token among the subprotocols, which the caller frees, or NULL. */
char *websocket_token(const struct api_call *call);
int websocket_check_request(const struct api_call *call, struct error *err);
void websocket_add_headers(const struct api_call *call, struct MHD_Response *response);

/* Relays between `client` and a new socket, which the caller gets in *job_end. When the relay ends
 * it shuts `client` down, but never closes it. Returns NULL if there are no descriptors left. */
struct websocket *websocket_new(int client, int *job_end);
void websocket_free(struct websocket *ws);
