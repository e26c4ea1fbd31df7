/* Caches snapshots of VMs as the "setup" script left them, keyed by the base and the settings that
 * it ran with. A cached setup has a record like a VM's. The functions block. */
#pragma once
#include "actors/vm/lifecycle.h"

/* Returns the record of the cached setup for this machine, or NULL. The caller frees it. */
struct vm_record *setup_cache_find(const struct machine *machine);
/* Does nothing if a snapshot would be of no use or already exists. A failure is only logged. */
void setup_cache_save(const struct machine *machine, const atomic_bool *cancelled);
/* Deletes the cached setups that are too old or too many, or all of them with `all`. It keeps those
 * that an existing VM was created from. */
void setup_cache_trim(struct store *store, bool all, const atomic_bool *cancelled);
