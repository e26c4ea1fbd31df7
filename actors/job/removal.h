#pragma once
#include "actors/store/store.h"

/* Removes a job, with its VMs and its files in the state folder. ERR_BUSY while it runs. If a VM
 * is left for a later sweep, `warning` says why; otherwise its kind is ERR_NONE. It blocks. */
int removal_run(struct store *store, const char *user, const char *key, struct error *warning,
                struct error *err);
