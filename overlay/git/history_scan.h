/* Searches the contents of a repository's history for known secrets and private keys. */
#pragma once
#include "base/map.h"
#include "overlay/git/history_pack.h"

struct history_findings {
    /* Sets of blob ids. They may also have blobs of other branches, from earlier scans. */
    struct map secrets, keys;
    bool has_secret_message; /* in a commit or tag message of this history */
};

/* Blocks. Reads only the objects that no earlier scan of the repository has read. */
int history_scan(const struct history_pack *pack, const struct history_objects *objects,
                 struct history_findings *findings, struct error *err);
void history_findings_release(struct history_findings *findings);

struct history_object {
    const char *id;
    char type; /* the first letter of "blob", "commit" or "tree"; 'g' for a tag */
    size_t size;
    const char *bytes; /* NULL for one that is too large to read */
};

/* Blocks. `ids` has one id per line. Calls `visit` for each of those objects that exists and whose
 * type letter is in `types`. */
int history_read_objects(const struct git *git, const char *ids, const char *types,
                         void (*visit)(void *context, const struct history_object *object),
                         void *context, struct error *err);
