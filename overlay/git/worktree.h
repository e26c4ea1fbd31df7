/* What git says about a folder in a work tree. Git runs no filter and no hook for this, and writes
 * nothing, so the repository may be anybody's. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"
#include "base/map.h"

enum listed_kind {
    LISTED_NOT,        /* git ignores it, or it is a folder with no file that git would add */
    LISTED_UNTRACKED,  /* a file that git would add, or a folder that has only such files */
    LISTED_TRACKED,    /* a file in the index, or a folder above one */
    LISTED_SUBMODULE,  /* in the index */
    LISTED_REPOSITORY, /* a nested repository that is not in the index */
};

struct checkout {
    char *top, *prefix;   /* the work tree, and the folder's path from there */
    char *git_dir;        /* NULL unless GIT_DIR named the repository */
    struct map listed;    /* by path from the folder; see checkout_kind */
    bool folds_case;      /* core.ignoreCase */
    struct map spellings; /* with `folds_case`: each tracked key of `listed`, by its lower case */
    /* The repository above ignores the whole folder, so its listing says nothing. */
    bool is_ignored;
    struct list filters; /* the names that the config defines */
    cJSON *repository;   /* as snapshot.h describes it, without "path" and "filters" */
    struct list warnings;
    bool has_read_head;
    struct map committed; /* HEAD's blob ids, by path */
};

/* The nearest folder with a repository, from the absolute `folder` upwards; or NULL. */
char *checkout_find_top(const char *folder);
/* The project for a command that was typed in `folder` and names none: the top of its repository,
 * unless that ignores the folder or is a home or a shared folder. Otherwise `folder` itself. */
char *checkout_default_project(const char *folder);

/* The real path in an environment variable such as GIT_DIR; or NULL. */
char *checkout_path_variable(const char *name);

/* These three block. A project's checkout has the default branch in "refs". Outside a repository
 * it has no `top`, and only the user's global rules, as after `git init`. */
int checkout_read_project(struct checkout *checkout, const char *folder,
                          const atomic_bool *cancelled, struct error *err);
/* For the top of a submodule or a nested repository. */
int checkout_read_nested(struct checkout *checkout, const char *top, const atomic_bool *cancelled,
                         struct error *err);
/* For a folder in `outer` that git does not list: no `top`, and the rules that hold above it. */
int checkout_read_unlisted(struct checkout *checkout, const struct checkout *outer,
                           const char *folder, const atomic_bool *cancelled, struct error *err);
/* `path` is spelled as it is on disk. */
enum listed_kind checkout_kind(const struct checkout *checkout, const char *path);
/* Whether HEAD has the file with this content, and the index still does. The first call blocks. */
bool checkout_is_committed(struct checkout *checkout, const char *path, const struct buf *content,
                           const atomic_bool *cancelled);
void checkout_release(struct checkout *checkout);
