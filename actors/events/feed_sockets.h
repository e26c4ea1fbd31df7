/* The sockets of feeds (see feed.h), in their folder. */
#pragma once
#include "store/store.h"

/* Returns the folder's descriptor, or -1. */
int feed_sockets_open(const struct store *store, bool creates);
/* Returns a connection, or -1. Removes the socket of a process that was killed. */
int feed_sockets_connect(int folder, const char *name);
/* Removes all such sockets. */
void feed_sockets_sweep(int folder);
