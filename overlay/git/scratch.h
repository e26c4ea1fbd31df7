/* A throwaway repository that borrows another's objects. Git converts files here, where neither the
 * project's config nor the user's applies, so no filter program is ever run. All calls block. */
#pragma once
#include "overlay/git/run.h"

struct scratch {
    struct git git;
    char *folder;
    int fd;
};

/* Makes `folder` anew; the caller holds a lock that covers it. `objects` is an objects folder, and
 * `commit` any id in its format. Close it also after a failure. */
int scratch_open(struct scratch *scratch, const char *folder, const char *objects,
                 const char *commit, const atomic_bool *cancelled, struct error *err);
/* Adds to the end of a file in its .git, such as "config". */
int scratch_append(const struct scratch *scratch, const char *name, const char *text,
                   struct error *err);
/* For each path in `paths` (each ends in a NUL), appends to `values` the values of the attributes
 * below, in their order: "set", "unset", "unspecified" or a text. */
enum attribute { ATTRIBUTE_FILTER, ATTRIBUTE_EOL, ATTRIBUTE_IDENT, ATTRIBUTE_ENCODING, ATTRIBUTES };
int scratch_attributes(const struct scratch *scratch, const struct buf *paths, struct list *values,
                       struct error *err);
bool attribute_has_text(const char *value);
void scratch_close(struct scratch *scratch);
