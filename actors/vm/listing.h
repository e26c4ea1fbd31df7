#pragma once
#include "store/store.h"

/* Adds each VM as `reins vm ls` tells of it: for a user, their kept ones and those of the jobs that
 * they see; for NULL, all. It blocks. */
int listing_make(struct store *store, const char *user, cJSON *vms, struct error *err);
