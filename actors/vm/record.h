/* A VM's record in the store, and what can be done with the record alone. All of it blocks.
 *
 * Beside what its driver adds, a record has "name", "job", "entry", "created" and "settings"; once
 * the VM is made, "instance", "version" and "workspace"; and where they apply "ready", "lease",
 * "pass", "drift", "suspended", "kept_as", "warm_as", "from", "site", "is_copy" and "is_gone". */
#pragma once
#include "store/store.h"
#include "vm/driver.h"

/* A VM outlives an upgrade, with the guest and the workspace that the older release gave it. Raise
 * this when the server can no longer work with those: such VMs and saved copies are then replaced.
 */
#define RECORD_VERSION 1

/* Owners that are no jobs. Their keys begin with a slash, which no job's does. */
#define OWNER_KEPT "/kept/"
#define OWNER_WARM "/warm-"
#define OWNER_COPIES "/copies"
#define OWNER_NOBODY "/lost"

/* `facts` may be a record, which has no epoch and so outranks any owner. */
struct vm_spec record_spec(const cJSON *facts, const char *state, const atomic_bool *cancelled);
/* How the names of this store's VMs begin. */
int record_prefix(struct store *store, struct buf *prefix, struct error *err);
/* A name of ours: a random one, or the same for the same `seed`. */
char *record_name(struct store *store, const char *seed, struct error *err);
/* A hash of these facts and of the settings, less those that are named in `unimportant`. */
struct hash_text record_fingerprint(const cJSON *facts, const char *const *important,
                                    const char *const *unimportant);
bool record_is_of_other_version(const cJSON *record);
/* Ends the guest and removes its folder. The next connection starts a new one. */
int record_end_guest(struct store *store, const struct vm_spec *spec, cJSON *record,
                     struct error *err);
/* Wakes a suspended VM, and connects. */
struct stream *record_connect(struct store *store, const struct vm_spec *spec, cJSON *record,
                              struct guest_welcome *welcome, struct error *err);
int record_suspend(struct store *store, cJSON *record, const atomic_bool *cancelled,
                   struct error *err);
/* Whether it is a kept VM or a saved copy, which outlast their jobs. */
bool record_lasts(const cJSON *record);
/* Destroys the VM or the saved copy of a record that nobody else is using. */
int record_destroy(struct store *store, const cJSON *record, const atomic_bool *cancelled,
                   struct error *err);
/* The same, except that a kept VM is put away for its owner's next job. */
int record_give_up(struct store *store, const cJSON *record, const atomic_bool *cancelled,
                   struct error *err);
/* Whether the job with this key has not ended. In doubt, it has not. */
bool record_owner_lives(struct store *store, const char *key);
/* Locks a key for an owner that is no job. Once the lock goes, its VMs are swept. */
char *record_new_owner(struct store *store, const char *prefix, struct error *err);
