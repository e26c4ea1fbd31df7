/* Copies of VMs as `setup` left them, by the tree and the settings that it ran on. A copy has a
 * record like a VM's, with what setup changed in the base as its "drift". It blocks. */
#pragma once
#include "actors/vm/lifecycle.h"

/* A script that fetches the newest of something should not go stale for ever. */
#define COPY_LIFE_S (7 * 86400)
#define MAX_COPIES 8

/* The record of the copy for this machine, or NULL. */
cJSON *setup_cache_find(const struct machine *machine);
/* Does nothing if a copy is of no use, is there already, or cannot be made. */
void setup_cache_save(const struct machine *machine, const atomic_bool *cancelled);
/* Forgets the copies that are too old or too many, or with `all` each that no VM was made from. */
void setup_cache_trim(struct store *store, bool all, const atomic_bool *cancelled);
