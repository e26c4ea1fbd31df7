/* The workspace files that have changed since the server last acknowledged a report. */
#pragma once
#include "base/strlist.h"

struct node;

/* The first lists the changed paths, sorted. The second clears them once the server has committed
 * them. */
void changes_report(struct list *changed);
void changes_acknowledge(void);
enum change_action {
    CHANGE_SEND,
    CHANGE_DELETED,   /* report it as deleted, although it may still be on the disk */
    CHANGE_AS_IN_BASE /* git considers it unchanged from the base */
};
/* Returns what to send for a path from changes_report. */
enum change_action changes_action(const char *path);

/* Returns the wall-clock time, in nanoseconds, of the newest change that a scan has found. */
int64_t changes_last_time(void);
/* Appends the files that are open for writing and, if `with_last_scan` is true, those that the last
 * scan found changed. */
void changes_list_writing(struct list *paths, bool with_last_scan);

/* The rest is for tracker.c, which finds the changes. */

/* Forgets all changes. `workspace` is the top of the tracker's tree. */
void changes_start(struct node *workspace);
void changes_begin_scan(void);
/* `time` is the file's ctime. */
void changes_add_written(const char *path, int64_t time);
void changes_add_removed(const char *path);
/* Adds all of the base's files below a folder whose node has no children; see adoption.h. */
void changes_add_removed_lazy_folder(const char *path);
void changes_note_submodule(const char *path);
