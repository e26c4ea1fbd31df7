/* Reads objects of a repository, and searches them for known secrets and private keys. */
#pragma once
#include "overlay/git/history_internal.h"

struct history_findings {
    struct map secrets, keys; /* sets of blob ids */
    struct buf tags;          /* the ids of the tag objects, one per line */
    size_t bytes;             /* the uncompressed size of all the objects */
    bool has_secret_message;  /* in a commit or a tag */
};

/* Blocks. Each line of `listing` starts with an object's id. */
int history_scan(const struct history_task *task, const struct buf *listing,
                 struct history_findings *findings, struct error *err);
void history_findings_release(struct history_findings *findings);

struct history_object {
    const char *id;
    char type; /* the first letter of "blob", "commit" or "tree"; 'g' for a tag */
    size_t size;
    const char *bytes; /* NULL if it was not asked for, or is too large to read */
};

/* Blocks. `ids` has one id per line. Calls `visit` for each of those objects that exists, with its
 * bytes if its type letter is in `types`. */
int history_read_objects(const struct git *git, const char *ids, const char *types,
                         void (*visit)(void *context, const struct history_object *object),
                         void *context, struct error *err);
