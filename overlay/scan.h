/* Walks a project's folder for snapshot_folder. */
#pragma once
#include "overlay/snapshot.h"

/* Blocks. The caller releases the snapshot, also after a failure. */
int scan_project(const struct snapshot_request *request, struct snapshot *snapshot,
                 struct error *err);
