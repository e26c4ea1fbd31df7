/* Takes a commit of a repository as a job's base, as `git clone --recurse-submodules` and
 * `git checkout` would give it. */
#pragma once
#include "overlay/snapshot.h"

/* What the config's "git" section has for one host. */
struct host_access {
    bool is_listed;
    char *token;         /* owned by the receiver, or NULL */
    const char *ssh_key; /* or NULL */
};

struct repository_source {
    const char *url; /* or an absolute path, also of a folder inside a repository */
    const char *ref; /* NULL: the default branch */
    bool personal;   /* the caller's own credentials may be used, and any host may be reached */
    bool is_fresh;   /* look at it anew even if this process has before */
    const char *cache;
    /* May be NULL. Fills `access`, with the token only if `wants_token`. */
    int (*find_access)(const void *context, const char *host, bool wants_token,
                       struct host_access *access, struct error *err);
    const void *context;
};

/* Blocks. Unless `is_fresh`, a repository is fetched once in a process's life, so a batch sees one
 * state of it. The request's `folder` and `skip` are unused; `blobs` and `stat_cache_folder` are
 * needed.
 */
int repository_snapshot(const struct repository_source *source,
                        const struct snapshot_request *request, struct snapshot *snapshot,
                        struct error *err);

/* repository_url.c */
/* Turns owner/name into GitHub's URL and a folder into an absolute path, from `folder` on. */
char *repository_url(const char *given, const char *folder);
/* Resolves a submodule's "./" or "../" URL. NULL if it climbs above the host or the root. */
char *repository_relative_url(const char *parent, const char *url);
/* A path or a file:// URL. */
bool repository_is_local(const char *url);
char *repository_without_credentials(const char *url);
/* "" for a folder. */
char *repository_host(const char *url);
/* Whether `url` is on the host of `other`, and names no port or the same one. */
bool repository_shares_host(const char *url, const char *other);
/* Whether git reaches it by http, https, ssh or git, at the host that repository_host returns. */
bool repository_is_plain_url(const char *url);
/* The folder that the cache has, or will have, for this repository. */
char *repository_folder(const char *cache, const char *url);
/* Adds the variables that give git a token for this URL's host, or a key. Each may be NULL. */
void repository_add_credentials(struct list *env, const char *url, const char *token,
                                const char *ssh_key);
/* NAME=value, which has git use this key. */
char *repository_ssh_variable(const char *key);
