/* A VM's params are the JSON object that says which VM a job needs:
 *
 *   "entry", "settings"   the VM's name and its entry in the config
 *   "job", "epoch"        the job's key, and the number of its current run
 *   "owner"               the user whose job it is
 *   "tree", "repositories", "before_job"   the base, its git repositories, and its files before
 *                         `send --apply` changed them
 *   "has_no_git"          there is no project, so the workspace gets no repository
 *   "warm"                the key of this process's warm pool
 *   "state"               the saved state to start from: its "id" (see saved_state.h). For a
 *                         subagent, also the "vm" and "lease" of the VM to copy it from
 *   "clean_room"          as in struct vm_options
 *   "project", "start", "dependencies", "hide", "withheld", "personal"   as in struct vm_spec */
#pragma once
#include "base/hash.h"
#include "vm/driver.h"

/* Returns what a driver needs of the params, which it borrows. The caller releases its
 * `dependencies`. Without an "epoch" the spec gets the highest, which the guest always accepts. */
struct vm_spec vm_params_spec(const cJSON *params, const char *state, const atomic_bool *cancelled);
/* Returns a copy of the "repositories", which always has the project's own. */
cJSON *vm_params_repositories(const cJSON *params);
/* Hashes the params named in `included`, and every setting that is not named in `excluded`. Both
 * arrays end with NULL. */
struct hash_text vm_params_fingerprint(const cJSON *params, const char *const *included,
                                       const char *const *excluded);
/* Adds the toolchains and dependency folders of this machine that the VM will be able to see. */
void vm_params_list_visible(const cJSON *params, const char *state, struct list *visible);
