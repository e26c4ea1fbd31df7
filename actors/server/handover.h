/* Passes a server's listening socket to the process that replaces it, so that no connection is
 * refused in between. Each server listens on a Unix socket in the state folder, which is named
 * after its address. It answers a connection with the listening socket and stops, or with a
 * refusal. It leaves the connection open, so that the other side sees when the process has exited.
 */
#pragma once
#include "actors/runtime/actor.h"

/* Starts the old server's side. `listener` stays the caller's, and must outlive the actor. When it
 * has been handed over, the process sends itself SIGTERM. */
actor_id handover_offer(struct actor *parent, const char *state_folder, const char *address,
                        int listener);

/* Has the server on `address` stop, and returns its listening socket once it has exited. Blocks. */
int handover_take(const char *state_folder, const char *address, struct error *err);
