/* Asks git about a folder in a work tree: which files belong to the project, and its HEAD, branches
 * and settings. git runs no filter or hook for this and writes nothing, so the repository need not
 * be trusted. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"
#include "base/map.h"
#include "overlay/inputs.h"

/* How git lists a path. The order matters: if a path is listed twice, the later kind wins. */
enum listed_kind {
    LISTED_NOT,        /* git ignores it, or it is a folder with no file that git would add */
    LISTED_UNTRACKED,  /* a file that git would add, or a folder that has only such files */
    LISTED_TRACKED,    /* a file in the index, or a folder above one */
    LISTED_SUBMODULE,  /* a submodule that is in the index */
    LISTED_REPOSITORY, /* a nested repository that is not in the index */
};

struct worktree {
    char *top, *prefix;    /* the work tree, and the folder's path from there */
    char *folder;          /* the absolute path that was asked about */
    struct inputs *inputs; /* gets the files that the answers depend on; borrowed */
    char *git_dir;         /* NULL unless GIT_DIR named the repository */
    struct map listed;     /* each path's kind, from the folder; see worktree_kind */
    bool folds_case;       /* core.ignoreCase */
    /* With `folds_case`: maps each tracked path in lower case to its key in `listed`. */
    struct map spellings;
    /* The enclosing repository ignores the whole folder, so git's listing is empty. */
    bool is_ignored;
    struct list filters; /* the filters that git's config defines */
    cJSON *repository;   /* as snapshot.h describes it, without "path" and "filters" */
    struct list warnings;
    bool has_read_head;   /* `committed` is filled on first use */
    struct map committed; /* HEAD's blob ids, by path */
};

/* Returns the nearest folder that has a repository, from the absolute `folder` upwards, or NULL. */
char *worktree_find_top(const char *folder);
/* Returns the default project for a command that runs in `folder`. That is the top of its
 * repository, unless the repository ignores the folder or is a home or shared folder. Otherwise it
 * is `folder` itself. */
char *worktree_default_project(const char *folder);

/* Returns the real path that an environment variable such as GIT_DIR names, or NULL. */
char *worktree_path_variable(const char *name);

/* The next three functions block, and need a zeroed worktree whose `inputs` is set. This one reads
 * a project's folder, and describes the default branch in "refs". Outside a repository, `top` stays
 * NULL and only the user's global rules are read. */
int worktree_read_project(struct worktree *worktree, const char *folder,
                          const atomic_bool *cancelled, struct error *err);
/* Reads a submodule or a nested repository, given its top folder. */
int worktree_read_nested(struct worktree *worktree, const char *top, const atomic_bool *cancelled,
                         struct error *err);
/* Reads the rules that apply to a folder of `outer` whose files git does not list. `top` stays
 * NULL. */
int worktree_read_unlisted(struct worktree *worktree, const struct worktree *outer,
                           const char *folder, const atomic_bool *cancelled, struct error *err);
/* `path` must have the upper and lower case that it has on disk. */
enum listed_kind worktree_kind(const struct worktree *worktree, const char *path);
/* Returns true if the file is tracked and HEAD has it with this content. The first call blocks. */
bool worktree_is_committed(struct worktree *worktree, const char *path, const struct buf *content,
                           const atomic_bool *cancelled);
void worktree_release(struct worktree *worktree);

/* Adds what git's answers about `folder` depend on, apart from the files in `inputs`. */
void worktree_describe_environment(const char *folder, struct buf *out);
/* Records the files that decide whether the .git in `folder` makes it a repository. */
void worktree_add_marker_inputs(struct inputs *inputs, const char *folder);
/* Blocks. git searches every folder that no rule ignores, so a file that appears in one would be
 * listed. This records those among `folders`, which the caller did not enter, and the ones below
 * them. The paths are relative to the worktree's folder. `skip` has absolute paths, or is NULL. */
void worktree_add_unlisted_inputs(const struct worktree *worktree, const struct list *folders,
                                  const struct list *skip, const atomic_bool *cancelled);
