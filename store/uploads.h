/* The blobs that each user has sent. A user is told only of their own, and may build a project only
 * from those, so that a hash leads nobody to another's file. It blocks. */
#pragma once
#include "store/store.h"

/* `gc` spares an upload for this long, since no job may name it yet. */
#define UPLOAD_GRACE_S 86400

int uploads_put(struct store *store, const char *user, const struct blob *blobs, size_t count,
                struct error *err);
/* Gives each blob's size, or -1 where the user has not sent it. */
int uploads_find(struct store *store, const char *user, const struct hash *hashes, size_t count,
                 int64_t *sizes, struct error *err);
