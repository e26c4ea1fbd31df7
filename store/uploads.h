/* Tracks which blobs each user has uploaded. A user can query only their own uploads and build a
 * project only from them, so knowing a hash gives no access to another user's file. These functions
 * block. */
#pragma once
#include "store/store.h"

/* `gc` keeps an upload for this long, since no job may refer to it yet. */
#define UPLOAD_GRACE_S 86400

/* A place to put blobs, which records each as this user's upload. Nothing can be read from it. */
struct uploads {
    struct blobs blobs;
    struct store *store;
    const char *user;
};

struct uploads uploads_of(struct store *store, const char *user);
/* Sets each blob's size in `sizes`, or -1 if the user has not uploaded it. Also renews its grace
 * period. */
int uploads_find(struct store *store, const char *user, const struct hash *hashes, size_t count,
                 int64_t *sizes, struct error *err);
