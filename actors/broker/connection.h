/* The actor for one connection from a VM to the proxy. It stops when the connection is over. */
#pragma once
#include "actors/broker/vm_access.h"
#include "actors/runtime/actor.h"

/* Takes the socket. */
actor_id connection_spawn(struct actor *parent, struct gate *gate, int fd);
