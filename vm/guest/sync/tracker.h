/* Scans the workspace for changed files, and adds them to the set in changes.h. A file is
 * tracked if `git add -A` would add it, or if the server sent it even though git ignores it. */
#pragma once
#include <sys/stat.h>

#include "base/strlist.h"

/* Starts tracking the open folder `workspace`. Calling it again resets all state. */
void tracker_start(int workspace);
/* Excludes paths that are never the job's work, such as mounted dependency folders. */
void tracker_exclude(const struct list *paths);
/* Records a file that the server sent, or one that it deleted if `status` is NULL. Except for base
 * files, the checksum is needed to detect a write within the same clock tick. */
void tracker_record(const char *path, const struct stat *status, uint64_t sum, bool is_base);
/* Makes a file that was just recorded count as the job's work even though an ignore rule matches
 * it. */
void tracker_keep(const char *path);
/* Scans the places where inotify reported changes, or all files if `everything` is true. With
 * `after_setup`, new files do not count as changes. */
void tracker_scan(bool everything, bool after_setup);
/* Take over a workspace that came from a snapshot; see adoption.h. The first needs the listing. The
 * second replaces a scan, and finds the files that may differ from the base. */
void tracker_begin_adoption(void);
void tracker_finish_adoption(void);
/* Returns true if the file has been written, created or removed since it was last scanned or
 * recorded. */
bool tracker_is_outdated(const char *path);
