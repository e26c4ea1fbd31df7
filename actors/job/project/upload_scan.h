/* Searches a base whose files are in the store already, such as an upload, for known secrets. */
#pragma once
#include "overlay/snapshot.h"

/* Blocks. Adds the paths of the files that hold one and are not handed over. */
int base_screen(const struct tree *files, const struct snapshot_request *request,
                struct list *withheld, struct error *err);
