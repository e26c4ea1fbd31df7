/* One repository of a base, and a commit of it: the project's own or a submodule's. A repository on
 * this machine is read where it is and never written. Any other is fetched into a cached clone.
 * All calls block. */
#pragma once
#include "overlay/git/fetch.h"

struct repo {
    char *path;   /* in the project; "" for its own */
    char *prefix; /* the project's folder in the repository, as "" or "a/b/" */
    char *folder; /* where git finds the objects */
    char *cache;  /* its folder in the cache; the same as `folder` unless it is local */
    char *url;    /* where it was cloned from, or else its own path */
    char *commit;
    char *branch;      /* or NULL */
    bool has_backfill; /* `cache` has objects of the commit that a partial clone lacks */
    bool is_local;     /* the fields below are set only then */
    char *git_dir, *common_dir;
    cJSON *config;
};

/* Finds the repository and the commit that `rules->source` names. */
int repo_open_project(struct repo *repo, const struct fetch_rules *rules, struct error *err);
/* Finds repo->commit at `url`, which it fetches if need be. */
int repo_open_submodule(struct repo *repo, const struct fetch_rules *rules, const char *url,
                        struct error *err);
/* True if `folder` is a work tree or a git folder that has repo->commit. Only then is it opened. */
bool repo_try_folder(struct repo *repo, const struct fetch_rules *rules, const char *folder);
/* How to read it. */
struct git repo_git(const struct repo *repo, const struct fetch_rules *rules);
/* Its element of snapshot.repositories. */
cJSON *repo_describe(const struct repo *repo);
void repo_release(struct repo *repo);

/* repo_refs.c */
/* Sets the commit and the branch as `git checkout REF` would. False if there is no such ref. */
bool repo_resolve(struct repo *repo, const struct fetch_rules *rules, const char *ref);
/* Fills `err` after repo_resolve has failed, and returns -1. */
int repo_no_such_ref(const struct repo *repo, const struct fetch_rules *rules, const char *ref,
                     struct error *err);
/* Adds "branch" and "refs" to its element. */
void repo_describe_refs(const struct repo *repo, const struct fetch_rules *rules, cJSON *element);

/* repo_clone.c */
/* Fetches repo->url as far as needed to resolve `ref`. */
int repo_clone(struct repo *repo, const struct fetch_rules *rules, const char *ref,
               struct error *err);
/* Fetches what a local partial clone lacks of the commit. Returns 0 if it is no partial clone, and
 * 1 if it has fetched. */
int repo_backfill(struct repo *repo, const struct fetch_rules *rules, struct error *err);
