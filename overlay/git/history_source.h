/* The properties of a repository, besides the commit, that affect the history which is packed. */
#pragma once
#include "overlay/git/run.h"

struct history_source {
    /* The files and folders that change along with these properties, and their stamp from before
     * the properties were read. The stamp is 0 if a later change might not alter it. */
    struct list watched;
    uint64_t stamp;
    uint64_t shallow_sum; /* 0 unless the clone is shallow */
    uint64_t packs_stamp; /* 0 unless it is a partial clone; changes when that fetches objects */
    struct list tags;     /* "ID NAME" for each */
    bool has_replacements;
};

/* Blocks. The caller releases the source, after a failure too. */
int history_source_read(struct history_source *source, const struct git *git, struct error *err);
/* Blocks. Removes the annotated tags that were made after the commit. Other tags have no date. */
int history_source_drop_later_tags(struct history_source *source, const struct git *git,
                                   const char *commit, struct error *err);
/* Returns a checksum of the status of these paths. Starts no process. */
uint64_t history_source_stamp(const struct list *watched);
void history_source_release(struct history_source *source);
