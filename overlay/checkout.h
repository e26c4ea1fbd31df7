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
    char *top, *prefix; /* the work tree, and the folder's path from there */
    struct map listed;  /* by path from the folder; see checkout_kind */
    /* The repository above ignores the whole folder, so its listing says nothing. */
    bool is_ignored;
    struct list filters; /* the names that the config defines */
    cJSON *repository;   /* as snapshot.h describes it, without "path" and "filters" */
    struct list warnings;
};

/* The nearest folder with a repository, from the absolute `folder` upwards; or NULL. */
char *checkout_find_top(const char *folder);
/* The project for a command that was typed in `folder` and names none: the top of its repository,
 * unless that ignores the folder or is a home or a shared folder. Otherwise `folder` itself. */
char *checkout_default_project(const char *folder);

/* Blocks. With `with_refs`, "refs" gets the default branch. */
int checkout_read(struct checkout *checkout, const char *top, const char *folder, bool with_refs,
                  const atomic_bool *cancelled, struct error *err);
/* For a folder that is in no repository: only the user's global rules, as after `git init`. */
void checkout_read_without_repository(struct checkout *checkout, const char *folder);
enum listed_kind checkout_kind(const struct checkout *checkout, const char *path);
void checkout_release(struct checkout *checkout);
