/* The guest's side of base/mnt.h: finds the files that the view has below MNT_IN_VIEW. */
#pragma once
#include "base/mnt.h"

/* Turns the folders on. Until then, MNT_IN_VIEW is an ordinary name in the workspace. */
void mnt_folders_start(void);
bool mnt_folders_are_on(void);
/* Makes the folders that are missing. Returns the one that cannot be made or written to, with errno
 * set, or NULL. */
const char *mnt_folders_make(void);
/* Whether the folders are on, and a path of the view is below MNT_IN_VIEW. */
bool mnt_folders_have(const char *path);
/* Returns the open folder to which a path of the view is relative, and may move `*path` past a
 * prefix. */
int mnt_folders_locate(const char **path);
