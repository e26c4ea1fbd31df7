/* Knows which files of the workspace have changed since the server last acknowledged a report. */
#pragma once
#include <sys/stat.h>

#include "base/list.h"

/* Called again, it forgets all that it knew. */
void tracker_start(int workspace);
/* Paths that are not the job's at all: mounted dependency folders. */
void tracker_exclude(const struct list *paths);
/* Records a file that the server sent, or with NULL one that it deleted. Unless it is `settled`,
 * its checksum is needed to notice a write within the same tick of the clock. */
void tracker_note(const char *path, const struct stat *status, uint64_t sum, bool settled);
/* Looks where the kernel reported changes, or with `everything` at every file. */
void tracker_scan(bool everything, bool after_setup);
void tracker_report(struct list *changed, struct list *left_out, size_t left_out_most);
void tracker_acknowledge(void);
