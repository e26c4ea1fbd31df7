/* Makes a job's base from a project folder. The snapshot has the files on disk, except untracked
 * files that git ignores and the credentials that withhold.h describes. */
#pragma once
#include "overlay/tree.h"
#include "overlay/withhold.h"

struct snapshot_request {
    const char *folder;        /* absolute */
    const struct ignore *hide; /* paths to leave out, or NULL */
    /* Patterns for ignored or withheld files that are to be added anyway, or NULL. */
    const struct ignore *include;
    struct secret_finder secrets;
    /* Files that the job already has, which are never withheld; or NULL. */
    const struct tree *seen;
    bool keeps_credentials; /* withhold nothing; for a snapshot that no job will see */
    /* Adds only the ignored files that `include` matches, and finds the dependency folders. */
    bool only_included;
    /* File or folder names, ending with NULL; or NULL. An ignored path that contains one is listed
     * in snapshot.watched, but is not added. */
    const char *const *watched;
    bool finds_uncommitted;  /* fill snapshot.uncommitted */
    const struct list *skip; /* absolute paths of reins's own folders, or NULL */
    /* Where contents are stored; with NULL they are only hashed. */
    struct blobs *blobs;
    struct blobs *trees;           /* where the tree itself is kept; NULL: with the blobs */
    const char *stat_cache_folder; /* where the stat cache is kept, or NULL */
    /* A string that is equal for equivalent requests, or NULL. Concurrent requests with the same
     * key share one scan. */
    const char *sharing_key;
    const atomic_bool *cancelled;
};

struct snapshot {
    struct tree *tree;
    struct hash hash; /* of the stored tree */
    char *commit;
    /* The project's path from the top of its repository: "" at the top, NULL outside git. */
    char *prefix;
    /* Two snapshots with the same id differ at most in the contents of ordinary files: the folders,
     * the rules and everything about git are the same. NULL if that is not known. */
    char *walk_id;
    /* What is needed to make the sandbox's git repositories: the project's first, then each
     * submodule after the repository that holds it. Each is an object, with all keys optional:
     *   "path"           its folder in the project; "" for the project's own
     *   "source"         a repository on this machine that has "commit" and its history
     *   "backfill"       a bare repository with objects of "commit" that "source" lacks
     *   "commit"         HEAD
     *   "branch"         HEAD's branch, without refs/heads/; absent for a detached HEAD
     *   "refs"           other full ref names, each with a commit that is an ancestor of HEAD
     *   "origin"         the remote: its "url", its default branch as "head", and the "variable"
     *                    that has a placeholder for its token
     *   "is_one_of_several"  it is one of a project's "repos", and no submodule
     *   "no_later_tags"  leave out the annotated tags that were made after "commit"
     *   "object_format"  "sha256" where it is not SHA-1
     *   "config"         git settings that affect the work tree, such as core.autocrlf
     *   "filters"        the names of the clean and smudge filters that the files went through
     *   "files"          the texts of "exclude", "attributes", "sparse-checkout", "global-exclude"
     *                    and "global-attributes", which go in .git/info */
    cJSON *repositories;
    /* Folders of installed packages, relative to the project. Those above it begin with "../". */
    struct list dependencies;
    struct list withheld; /* a folder's path ends in a slash */
    struct list watched;  /* see snapshot_request.watched */
    cJSON *uncommitted;   /* the result of uncommitted_find, or NULL */
    struct list warnings;
};

static inline struct blobs *snapshot_trees(const struct snapshot_request *request)
{
    return request->trees ? request->trees : request->blobs;
}

/* Blocks. The caller releases the snapshot, after a failure too. */
int snapshot_folder(const struct snapshot_request *request, struct snapshot *snapshot,
                    struct error *err);
void snapshot_release(struct snapshot *snapshot);
