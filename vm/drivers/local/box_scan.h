/* Scans the host folders that are mounted in a local sandbox for files that it must not read. */
#pragma once
#include "base/json.h"

/* The confined reins process cannot read the user's toolchains, so it runs the scan in a child that
 * is started with this argument. */
#define BOX_SCAN_CHILD_WORD "--scan-child"

/* A finding is one of these letters followed by a path that contains no symlinks. */
#define FINDING_SECRET 's'
#define FINDING_HIDDEN 'h'      /* it matches the "hide" rules */
#define FINDING_PRIVATE 'c'     /* other users may not read it */
#define FINDING_NOT_PROGRAM 'n' /* it is in a folder on PATH, but no program needs it */

/* Appends the findings to `found`; it blocks. `request` is {"state", "project", "hide", "secrets":
 * [text], "folders": [{"path", "kind", "name"}]}, where "path" contains no symlinks, "kind" is an
 * enum exposed_kind, and "name" is the path that the "hide" rules are matched against. */
void box_scan(const cJSON *request, struct list *found);
/* The child's main function. Reads a request from stdin, and prints each finding followed by a
 * NUL. */
int box_scan_child_main(void);
