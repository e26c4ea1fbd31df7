/* Takes a project as a job's base: the files on disk, less untracked ones that git ignores, and
 * less those that withhold.h keeps back. */
#pragma once
#include "overlay/tree.h"
#include "overlay/withhold.h"

struct snapshot_request {
    const char *folder;        /* absolute */
    const struct ignore *hide; /* NULL: nothing */
    /* NULL, or patterns for ignored or withheld files that are to be taken too. */
    const struct ignore *include;
    struct secret_finder secrets;
    const struct tree *seen; /* NULL, or files that the job has already, so none is withheld */
    bool keeps_credentials;  /* nothing is withheld: for a scan that no job will see */
    bool only_extras; /* takes no file but those, and finds the dependencies; stores no tree */
    /* NULL, or names that end with NULL. Ignored paths that have one are noted, though not taken.
     */
    const char *const *watched;
    bool finds_uncommitted;
    const struct list *skip;       /* absolute paths that are ours and not the project's */
    struct blobs *blobs;           /* NULL: only hash */
    struct blobs *trees;           /* where the tree itself is kept; NULL: with the blobs */
    const char *stat_cache_folder; /* where scans are remembered; NULL: nowhere */
    /* NULL, or all that tells this request from others for the folder. Those that are alike in it,
     * and wait for their turn together, share one scan. */
    const char *likeness;
    const atomic_bool *cancelled;
};

struct snapshot {
    struct tree *tree;
    struct hash hash; /* of the stored tree */
    char *commit;
    /* The project's path from the top of its repository: "" at the top, NULL outside git. */
    char *prefix;
    /* What is needed to make the sandbox's git repositories: the project's first, then each
     * submodule after the repository that holds it. Each is an object, with all keys optional:
     *   "path"           its folder in the project; "" for the project's own
     *   "source"         a repository on this machine that has "commit" and its history
     *   "backfill"       a bare repository with objects of "commit" that "source" lacks
     *   "commit"         HEAD
     *   "branch"         HEAD's branch, without refs/heads/; absent for a detached HEAD
     *   "refs"           other full ref names, each with a commit that is an ancestor of HEAD
     *   "object_format"  "sha256" where it is not SHA-1
     *   "config"         git settings that affect the work tree, such as core.autocrlf
     *   "filters"        the names of the clean and smudge filters that the files went through
     *   "files"          the texts of "exclude", "attributes", "sparse-checkout", "global-exclude"
     *                    and "global-attributes", which go in .git/info */
    cJSON *repositories;
    /* Folders of installed packages, by their path from the project. Those that are hoisted above
     * it begin with "../". */
    struct list dependencies;
    struct list withheld; /* a folder's path ends in a slash */
    struct list watched;  /* see the request */
    cJSON *uncommitted;   /* as uncommitted_find gives it */
    struct list warnings;
};

static inline struct blobs *snapshot_trees(const struct snapshot_request *request)
{
    return request->trees ? request->trees : request->blobs;
}

int snapshot_folder(const struct snapshot_request *request, struct snapshot *snapshot,
                    struct error *err);
void snapshot_release(struct snapshot *snapshot);
