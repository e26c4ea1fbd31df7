/* The folders under /mnt that a VM with the setting "mnt" has: files for the job, its results, and
 * a place to work.
 *
 * Their files are in the job's view, below MNT_IN_VIEW. So they are recorded, restored, rewound and
 * handed to subagents like the workspace's. No overlay or patch has them. */
#pragma once
#include "base/path.h"

#define MNT_UPLOADS "/mnt/session/uploads"
#define MNT_OUTPUTS "/mnt/session/outputs"
#define MNT_USER "/mnt/user"
/* A session's memory stores. These are not in the view, but are synced like /memories. */
#define MNT_MEMORY "/mnt/memory"

/* A path in the view is this prefix and the absolute path without its first slash. */
#define MNT_PREFIX ".reins-"
#define MNT_IN_VIEW MNT_PREFIX "mnt"
#define MNT_UPLOADS_IN_VIEW MNT_IN_VIEW "/session/uploads"
#define MNT_OUTPUTS_IN_VIEW MNT_IN_VIEW "/session/outputs"
#define MNT_USER_IN_VIEW MNT_IN_VIEW "/user"

static const char *const mnt_folders[] = {MNT_UPLOADS, MNT_OUTPUTS, MNT_USER};

/* Whether a path in the view is below MNT_IN_VIEW, or is that folder. */
bool mnt_has(const char *path);
/* Whether a path in the view is one of the three folders, or a folder above one. */
bool mnt_is_fixed(const char *path);
/* Returns the view's path for an absolute one, or NULL if that is in none of the three folders. */
char *mnt_to_view(const char *absolute);
/* Returns the absolute path for a path in the view, or a copy of any other path. */
char *mnt_from_view(const char *path);
/* Does the same for each path in a message. */
void mnt_show_paths(struct buf *text);

/* Ends the list of what a model has lost with its machine. */
#define MNT_SURVIVES " except your files under /mnt"
