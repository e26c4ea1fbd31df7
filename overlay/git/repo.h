/* One repository of a job's base, at one commit: the project's own repository or a submodule. A
 * repository on this machine is read in place and never written. Any other is fetched into a cached
 * clone. All calls block. */
#pragma once
#include "overlay/git/fetch.h"

struct repo {
    char *path;   /* its folder in the workspace, or "" */
    char *prefix; /* the project's folder in the repository, as "" or "a/b/" */
    char *folder; /* where git finds the objects */
    char *cache;  /* its folder in the cache; the same as `folder` unless it is local */
    char *url;    /* where it was cloned from, or else its own path */
    char *commit;
    char *branch;      /* or NULL */
    bool has_backfill; /* `cache` has the objects that a partial clone lacks */
    bool is_local;     /* the fields below are set only for a local repository */
    char *git_dir, *common_dir;
    cJSON *config;
};

/* Finds the repository and the commit that `rules->source` names. */
int repo_open_project(struct repo *repo, const struct fetch_rules *rules, struct error *err);
/* Opens the repository at `url` that has repo->commit, and fetches it if necessary. */
int repo_open_submodule(struct repo *repo, const struct fetch_rules *rules, const char *url,
                        struct error *err);
/* Opens `folder` and returns true if it is a work tree or a git folder that has repo->commit. */
bool repo_try_folder(struct repo *repo, const struct fetch_rules *rules, const char *folder);
/* Returns the options for running git on the repository, without network access. */
struct git repo_git(const struct repo *repo, const struct fetch_rules *rules);
/* Returns the repository's element of snapshot.repositories. */
cJSON *repo_describe(const struct repo *repo);
void repo_release(struct repo *repo);

/* refs.c */
/* Sets the commit and the branch as `git checkout REF` would. Returns false if there is no such
 * ref. */
bool repo_resolve(struct repo *repo, const struct fetch_rules *rules, const char *ref);
/* Fills `err` after repo_resolve has failed, and returns -1. */
int repo_no_such_ref(const struct repo *repo, const struct fetch_rules *rules, const char *ref,
                     struct error *err);
/* Adds "branch", "refs" and "origin" to an element from repo_describe. */
void repo_describe_refs(const struct repo *repo, const struct fetch_rules *rules, cJSON *element);

/* clone_cache.c */
/* Fetches repo->url as far as needed to resolve `ref`. */
int repo_clone(struct repo *repo, const struct fetch_rules *rules, const char *ref,
               struct error *err);
/* Fetches the commit's objects that a local partial clone lacks. Returns 1 if it fetched any, 0 if
 * none were missing, or -1. */
int repo_backfill(struct repo *repo, const struct fetch_rules *rules, struct error *err);
