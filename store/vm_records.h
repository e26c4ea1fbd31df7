/* A record of each VM that may exist, so that none is forgotten after a crash. These functions
 * block.
 *
 * A record is a JSON object with the VM's "name", and the key of the job that owns it as "job".
 * When it is read, it also has the "state" and "since" of the latest store_vm_mark. */
#pragma once
#include "store/store.h"

/* Adds the store's random id, which tells its VMs from those of another store. */
int store_identity(struct store *store, struct buf *id, struct error *err);

/* Adds the record, or replaces the one with the same name. */
int store_vm_put(struct store *store, const cJSON *record, struct error *err);
/* Returns 1, or 0 if the name is already in use. */
int store_vm_add(struct store *store, const cJSON *record, struct error *err);
/* Makes `key` the VM's owner. Returns 1, or 0 if the VM has changed owner or state since `record`
 * was read. */
int store_vm_take(struct store *store, cJSON *record, const char *key, struct error *err);
/* Sets the VM's state, unless it has one with a later `since`. */
int store_vm_mark(struct store *store, const char *name, const char *state, double since,
                  struct error *err);
/* Sets *record to NULL if there is no such VM. */
int store_vm_get(struct store *store, const char *name, cJSON **record, struct error *err);
int store_vm_remove(struct store *store, const char *name, struct error *err);
/* Append the records that the job owns, and all other records. */
int store_vm_list(struct store *store, const char *key, cJSON *records, struct error *err);
int store_vm_list_except(struct store *store, const char *key, cJSON *records, struct error *err);
/* Appends the job's records that have the string `value` as a `field`, at any depth. */
int store_vm_list_where(struct store *store, const char *key, const char *field, const char *value,
                        cJSON *records, struct error *err);
