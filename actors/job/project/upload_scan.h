/* Searches for known secrets in files that are already in the store, such as an upload. */
#pragma once
#include "overlay/snapshot.h"

/* Blocks. Adds the path of each file that contains one to `withheld`, unless the request's
 * `include` names it. */
int upload_scan(const struct tree *files, const struct snapshot_request *request,
                struct list *withheld, struct error *err);
