/* The state of a walk over a project, and the functions that the scan*.c files share. "The current
 * path" is walk->path. */
#pragma once
#include "overlay/git/worktree.h"
#include "overlay/snapshot.h"
#include "overlay/stat_cache.h"

struct walk {
    bool is_credential_folder; /* the project itself is one, such as ~/.aws */
    const struct snapshot_request *request;
    struct snapshot *snapshot;
    struct stat_cache stat_cache;
    struct hash_text key; /* from scan_request_key */
    struct inputs inputs; /* what the result depends on, apart from the ordinary files */
    struct tree_builder files;
    struct blob_batch batch;
    struct buf path; /* of the name being visited, relative to the project */
    uint64_t bytes;
    size_t skipped_warnings;
    struct list lfs_pointers; /* files that have a pointer instead of their content */
    struct error *err;
};

/* The repository that the walk is in: the project's, a submodule or a nested one. */
struct scope {
    struct worktree worktree;
    bool has_listing;     /* git has listed its files */
    struct ignore ignore; /* used when there is no listing */
    size_t path_start;    /* where its own paths start in walk->path */
    struct list filters;  /* the git filters that its attributes use */
    bool uses_lfs;
    struct list unvisited; /* folders that git may have searched, but the walk did not enter */
    struct buf dependency_rules; /* ignore rules for dependency folders that git would add */
};

struct open_folder {
    int fd;
    bool is_ignored;
};

/* scan.c */
/* Returns the current path, relative to the scope's repository. */
const char *scan_path_in_scope(const struct walk *w, const struct scope *scope);
/* Visits every name in the folder at the current path. */
int scan_folder(struct walk *w, struct scope *scope, struct open_folder folder);
/* Makes the file at the current path one of the inputs, because it may affect more of the result
 * than its own entry. */
void scan_add_input(struct walk *w);
/* Stores the files that were read and the snapshot's tree, and sets its hash. */
int scan_store_tree(struct walk *w);

/* scan_reuse.c */
/* Returns a digest of everything besides the inputs that a result depends on. */
struct hash_text scan_request_key(const struct snapshot_request *request);
/* Makes the snapshot from the last scan's result. `root` is the project's folder. Returns 1, 0 if
 * the project must be walked, or -1. After 0, the walk and the snapshot must be cleared. */
int scan_reuse(struct walk *w, int root);
/* Saves the stat cache, with the snapshot if it has a walk_id. `keeps_stamps` is as for
 * stat_cache_save. */
void scan_save_result(struct walk *w, bool keeps_stamps);

/* scan_file.c */
/* Adds the file at the current path, unless it is ignored or withheld. `fd` is its folder. */
int scan_file(struct walk *w, struct scope *scope, int fd, const char *name,
              const struct stat *status, enum listed_kind kind);

/* scan_repository.c */
/* Walks the folder `fd` as a new scope. Takes ownership of `worktree`, whose `top` is NULL for a
 * folder that is in no repository. */
int scan_repository(struct walk *w, struct worktree *worktree, int fd);
/* Walks a folder that is a submodule or has a .git of its own. */
int scan_nested_repository(struct walk *w, struct scope *outer, int fd);
/* Records the filters that the text of a .gitattributes file names. */
void scan_record_filters(struct scope *scope, const char *attributes);

/* scan_warnings.c */
/* Takes ownership of `text`. */
void scan_warn(struct walk *w, char *text);
/* Warns that the current path is left out of the workspace. */
void scan_warn_missing(struct walk *w, const char *why);
/* Handles errno after the current path could not be read. Returns 0 if the scan can continue
 * without it, or -1. */
int scan_handle_read_error(struct walk *w);
/* Warns about the ways in which git in the sandbox will differ from the user's. */
void scan_warn_of_git(struct walk *w, const struct scope *scope);
void scan_warn_of_encodings(struct walk *w, const cJSON *repository);
/* Adds the warnings that can be given only after the whole walk. */
void scan_finish_warnings(struct walk *w);
