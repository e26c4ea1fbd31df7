/* Where a project's instructions and skills are looked up: the job's base, and a few files that the
 * base lacks, since they lie above the project's folder or git ignores them. Here every path starts
 * at the top of the repository. */
#pragma once
#include "base/json.h"
#include "overlay/view.h"

struct project_files {
    struct tree *base;    /* the job's base; its own paths are relative to `prefix` */
    struct tree *outside; /* the files that the base lacks; it has no links */
    char *prefix;         /* the project's folder */
    char *start;          /* the job's start folder, relative to the project */
    cJSON *repos;         /* has a key for the folder of each of several repositories; or NULL */
};

struct project_files project_files_copy(const struct project_files *files);
void project_files_release(struct project_files *files);

/* Adds "", "a" and "a/b" for the folder "a/b". */
void project_folders_down_to(const char *folder, struct list *folders);
/* Calls project_folders_down_to for the job's start folder, and for each of several
 * repositories. */
void project_files_start_folders(const struct project_files *files, struct list *folders);
/* Returns true if a file, a link or a folder has this path. It follows no link, and does not
 * block. */
bool project_files_has(const struct project_files *files, const char *path);
/* Returns the path as the model would write it: relative to the start folder. */
char *project_files_show(const struct project_files *files, const char *path);

/* The next two functions block, and follow links as long as they stay in the base. */

/* Returns the file, or NULL. Unless `real` is NULL, it is set to the path with links resolved,
 * which the caller frees. */
const struct entry *project_files_find(const struct project_files *files, struct blobs *blobs,
                                       const char *path, char **real);
/* Adds the paths of the files and broken links below `folder`, sorted. Returns false if there were
 * too many to list them all. */
bool project_files_list(const struct project_files *files, struct blobs *blobs, const char *folder,
                        struct list *paths);
