/* A server as a place to put blobs. Only those that it lacks are sent, and none can be read. */
#pragma once
#include "base/map.h"
#include "cli/client/client.h"
#include "overlay/tree.h"

struct server_blobs {
    struct blobs blobs;
    struct client *client;
    struct map known;   /* the set of hashes, in hex, that the server is known to have */
    bool screens;       /* the server is to refuse blobs that hold one of its secrets */
    struct map refused; /* their hashes */
    size_t sent;
    uint64_t sent_bytes;
};

void server_blobs_open(struct server_blobs *server, struct client *client);
/* Returns 1 if the server has every file of the tree, 0 if not, or -1. */
int server_blobs_have_all(struct server_blobs *server, const struct tree *tree, struct error *err);
void server_blobs_release(struct server_blobs *server);
