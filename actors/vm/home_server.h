/* When several servers share a store, a VM that runs on one server's machine cannot be reached by
 * the others. Each state folder therefore has a random "site" name, and the record of such a VM
 * names the site that created it. The functions block. */
#pragma once
#include "actors/vm/record.h"

/* Appends this site's name, if the store is shared and VMs with these settings run locally. */
void home_server_of(const struct store *store, const cJSON *settings, struct buf *name);
/* Sets the record's `site` if it needs one. The record must have its settings. */
void home_server_set(const struct store *store, struct vm_record *record);
/* Returns true if the VM belongs to another site. Such a record must not be given to a driver. */
bool home_server_is_other(const struct store *store, const struct vm_record *record);
