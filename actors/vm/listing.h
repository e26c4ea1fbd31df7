/* The list of VMs that `reins vm ls` shows. */
#pragma once
#include "store/users.h"

/* Adds an object for each VM to `vms`. A user gets their kept VMs and the VMs of the jobs that they
 * can see. An admin or the operator gets all. Blocks. */
int listing_make(struct store *store, const struct caller *caller, cJSON *vms, struct error *err);
