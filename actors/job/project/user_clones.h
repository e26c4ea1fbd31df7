/* The clones of the repositories that users name, which each server keeps in its state folder. They
 * count against a user's storage quota while a job holds them. These functions block. */
#pragma once
#include "overlay/snapshot.h"
#include "store/store.h"

/* Returns the folder of the account's clones. */
char *user_clones_folder(const struct store *store, const char *account);
/* Returns the "sizes" of a "base" event: the bytes of its "files", and of each clone by its name.
 */
cJSON *user_clones_measure(const struct snapshot *snapshot);
/* Deletes the clones that no job holds, and that have not been fetched for a day. */
int user_clones_remove_unused(struct store *store, struct error *err);
