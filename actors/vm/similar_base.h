/* Finds a cached base from which a new one can be built by uploading only the difference. Only a
 * base that was built from nothing qualifies, so a base never has more than two layers. */
#pragma once
#include "actors/vm/lifecycle.h"

/* Returns the snapshot and sets `files` to its files, or returns NULL if none in the lineage is
 * similar enough. The machine's history must be open. Blocks. */
struct vm_record *similar_base_find(const struct machine *machine, const char *lineage,
                                    struct tree **files);
/* Loads the files of a snapshot's base. Returns false if the store no longer has them. */
bool similar_base_load(struct store *store, const struct vm_record *snapshot, struct tree **files);
/* Notes in a VM's record which packs its base has. */
void similar_base_note_packs(struct vm_record *record, const struct history *history);
/* Returns the changes that turn the files `old` into `new`. */
struct tree *similar_base_difference(const struct tree *old, const struct tree *new);
