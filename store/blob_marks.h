/* Finds the blobs that are in use. A blob is live if an event, a VM record, an object, a memory or
 * a recent upload refers to it, or if it is a chunk of a large blob. The long first pass stops no
 * writer. A later pass reads only what has changed, so it can run under the write lock. */
#pragma once
#include "base/map.h"
#include "store/store.h"

struct blob_marks {
    struct store *store;
    const atomic_bool *cancelled; /* may be NULL */
    /* Blobs touched since then must stay, as a running job may not have logged them. The caller
     * sets it, and each pass may lower it. */
    double keep_since;
    bool is_postponed; /* all blobs must stay, since a snapshot in progress may rely on any */

    double started;
    struct map live, trees, large; /* sets of hashes, in hex */
    struct list unread_trees;
    struct map jobs, objects; /* each one's key to its state when it was last read */
};

int blob_marks_start(struct blob_marks *marks, struct error *err);
/* The marks are complete for as long as the write transaction lasts. */
int blob_marks_update(struct blob_marks *marks, struct connection *writing, struct error *err);
/* Marks the chunks of the large blobs that are stored now, whether or not those are live. */
void blob_marks_add_chunks(struct blob_marks *marks, struct connection *connection);
bool blob_marks_has(const struct blob_marks *marks, const struct hash *hash);
void blob_marks_release(struct blob_marks *marks);
