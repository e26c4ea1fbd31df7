/* Finds the files that a local box must not read in the folders that it shows. */
#pragma once
#include "base/json.h"

/* reins may not read the user's toolchains itself, so a child with this argument does. */
#define BOX_SCAN_CHILD_WORD "--scan-child"

/* A finding is one of these letters, and then a path without links. */
#define FOUND_SECRET 's'
#define FOUND_HIDDEN 'h'
#define FOUND_CLOSED 'c'      /* to other users */
#define FOUND_NOT_PROGRAM 'n' /* in a folder on PATH */

/* `request` is {"state", "project", "hide", "secrets": [text], "folders": [{"path", "kind": a
 * shown_kind, "name": its path for the "hide" rules}]}. Paths have no links. It blocks. */
void box_scan(const cJSON *request, struct list *found);
/* Reads a request from stdin, and prints each finding with a NUL after it. */
int box_scan_child_main(void);
