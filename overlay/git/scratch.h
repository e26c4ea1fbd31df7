/* A throwaway repository that borrows another's objects. Git converts files here, where neither the
 * project's config nor the user's applies, so no filter program is ever run. All calls block. */
#pragma once
#include "overlay/git/run.h"

struct scratch {
    struct git git;
    char *folder;
    int fd;
};

/* Recreates `folder` as an empty repository; the caller must hold a lock that covers it. `objects`
 * is the objects folder to borrow from, and `commit` is any id in its object format. Call
 * scratch_close after a failure too. */
int scratch_open(struct scratch *scratch, const char *folder, const char *objects,
                 const char *commit, const atomic_bool *cancelled, struct error *err);
/* Appends text to a file in its .git folder, such as "config". */
int scratch_append(const struct scratch *scratch, const char *name, const char *text,
                   struct error *err);
enum attribute { ATTRIBUTE_FILTER, ATTRIBUTE_EOL, ATTRIBUTE_IDENT, ATTRIBUTE_ENCODING, ATTRIBUTES };

/* `paths` has NUL-terminated paths. For each, appends to `values` one value per member of enum
 * attribute: "set", "unset", "unspecified" or the attribute's text. */
int scratch_attributes(const struct scratch *scratch, const struct buf *paths, struct list *values,
                       struct error *err);
/* Returns true unless the value is "set", "unset" or "unspecified". */
bool attribute_has_text(const char *value);
void scratch_close(struct scratch *scratch);
