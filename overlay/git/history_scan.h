/* Searches the contents of a repository's history for known secrets and private keys. */
#pragma once
#include "base/map.h"
#include "overlay/git/history_pack.h"

struct history_findings {
    struct map secrets, keys; /* sets of blob ids; they may name blobs of other branches too */
    bool has_secret_message;  /* in a commit or a tag of this history */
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

/* Blocks. Visits each object of `ids`, one a line, that exists and has one of the `types`. */
int history_read_objects(const struct git *git, const char *ids, const char *types,
                         void (*visit)(void *context, const struct history_object *object),
                         void *context, struct error *err);
