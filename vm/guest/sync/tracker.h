/* Knows which files of the workspace have changed since the server last acknowledged a report.
 * A file counts if `git add -A` would take it, or if the server sent it though git ignores it. */
#pragma once
#include <sys/stat.h>

#include "base/strlist.h"

/* Called again, it forgets all that it knew. */
void tracker_start(int workspace);
/* Paths that are not the job's at all: mounted dependency folders. */
void tracker_exclude(const struct list *paths);
/* Records a file that the server sent, or with NULL one that it deleted. Unless it is part of the
 * base, its checksum is needed to notice a write within the same tick of the clock. */
void tracker_note(const char *path, const struct stat *status, uint64_t sum, bool is_base);
/* For a file that was just noted: it is delivered although a rule ignores it. */
void tracker_keep(const char *path);
/* Looks where the kernel reported changes, or with `everything` at every file. */
void tracker_scan(bool everything, bool after_setup);
void tracker_report(struct list *changed);
void tracker_acknowledge(void);
enum tracker_fate {
    TRACKER_SEND,
    TRACKER_DELETED,   /* though it may be on the disk */
    TRACKER_AS_IN_BASE /* as far as git is concerned */
};
/* For a reported path. */
enum tracker_fate tracker_fate(const char *path);
/* Whether the file has been written, made or removed since it was last scanned or noted. */
bool tracker_is_outdated(const char *path);

/* The wall-clock time, in nanoseconds, of the newest change that a scan has found. */
int64_t tracker_last_change(void);
/* Adds the files that the last scan found changed, if `with_last_scan`, and those that are open for
 * writing. */
void tracker_list_writing(struct list *paths, bool with_last_scan);
