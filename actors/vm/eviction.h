/* Deletes snapshots that have expired, and the least recently used ones beyond a machine's limits.
 * A snapshot stays as long as a VM or another snapshot depends on it. The functions block. */
#pragma once
#include "actors/vm/record.h"

bool eviction_has_expired(const struct vm_record *snapshot);
/* With `frees_caches`, it also deletes every base and setup that nothing depends on. */
void eviction_run(struct store *store, bool frees_caches, const atomic_bool *cancelled);
/* Runs an eviction if enough has been saved since the last one. It spares the new snapshot. */
void eviction_note_saved(struct store *store, const struct vm_record *snapshot,
                         const atomic_bool *cancelled);
/* Deletes the states that a removed job has saved. */
void eviction_remove_job(struct store *store, const char *job);
