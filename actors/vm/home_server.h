/* Where several servers share a store, a VM that lives on one's machine is out of the others'
 * reach. A site is a state folder; the record of such a VM names the one that made it. It blocks.
 */
#pragma once
#include "store/store.h"

/* Adds this site's name, if the store is shared and such VMs live on the server's machine. */
void home_server_of(const struct store *store, const cJSON *settings, struct buf *name);
/* For a record that has its "settings". */
void home_server_note(const struct store *store, cJSON *record);
/* Whether the record's VM lives at another site. No driver may be given that record. */
bool home_server_is_other(const struct store *store, const cJSON *record);
