/* The walk over a project's folder that snapshot_folder makes. */
#pragma once
#include "overlay/snapshot.h"

/* Blocks. The caller releases the snapshot, also after a failure. */
int scan_project(const struct snapshot_request *request, struct snapshot *snapshot,
                 struct error *err);
