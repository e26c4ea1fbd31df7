/* A record of the files and folders that a result was computed from. One stat of each later shows
 * whether the result still holds.
 *
 * A file or folder is added after it has been read, by this process or by git. If it changed since
 * shortly before the work began, the reader may have seen another version, so the record is marked
 * as unreliable. All paths are absolute, and all calls block. */
#pragma once
#include "base/strlist.h"

struct inputs {
    struct buf records;
    int64_t began;      /* when the work began, in nanoseconds since 1970 */
    bool is_unreliable; /* the result must not be reused */
};

/* Records a file's content, or that there is no such file. Links are followed. Of a folder, only
 * its identity and permissions are recorded. */
void inputs_add_file(struct inputs *inputs, const char *path);
/* The same for `name` in `folder`. */
void inputs_add_file_in(struct inputs *inputs, const char *folder, const char *name);
/* Records only whether a path exists, and its type. Unlike the others, call this before the path is
 * looked at. */
void inputs_add_existence(struct inputs *inputs, const char *folder, const char *name);
/* Records the names in a folder and their types. `names`, which may be NULL, gets them too, with a
 * slash after each folder. */
void inputs_add_folder(struct inputs *inputs, const char *path, struct list *names);
/* Records a folder and everything below it, or that it does not exist. */
void inputs_add_recursively(struct inputs *inputs, const char *path);

/* Returns true if nothing that was recorded has changed. A folder that was written to but has the
 * same names is unchanged. Its record is then updated, and *was_updated is set. */
bool inputs_are_current(struct inputs *inputs, bool *was_updated);
