/* The actor for one connection from a VM to the proxy. It stops when the connection is over. */
#pragma once
#include "actors/broker/vm_access.h"
#include "actors/runtime/actor.h"

/* Takes ownership of the socket. */
actor_id connection_spawn(struct actor *parent, struct vm_access *access, int fd);
