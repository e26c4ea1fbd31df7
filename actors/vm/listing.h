/* The list of VMs that `reins vm ls` shows. */
#pragma once
#include "store/store.h"

/* Adds an object for each VM to `vms`. A user gets their kept VMs and the VMs of the jobs that they
 * can see. NULL for `user` gets all. Blocks. */
int listing_make(struct store *store, const char *user, cJSON *vms, struct error *err);
