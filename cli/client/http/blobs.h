/* A server as a place to put blobs. Only those that it lacks are sent, and none can be read. */
#pragma once
#include "base/map.h"
#include "cli/client/client.h"
#include "overlay/tree.h"

struct remote_blobs {
    struct blobs blobs;
    struct client *client;
    struct map there;   /* the set of hashes, in hex, that the server is known to have */
    bool screens;       /* the server is to refuse blobs that hold one of its secrets */
    struct map refused; /* their hashes */
    size_t sent;
    uint64_t sent_bytes;
};

void remote_blobs_open(struct remote_blobs *remote, struct client *client);
/* Returns 1 if the server has every file of the tree, 0 if not, or -1. */
int remote_blobs_have_all(struct remote_blobs *remote, const struct tree *tree, struct error *err);
void remote_blobs_release(struct remote_blobs *remote);
