/* Makes a job's base from a commit of a repository. The files are those that `git clone
 * --recurse-submodules` and `git checkout` would produce. */
#pragma once
#include "overlay/snapshot.h"

/* The settings for one host in the config's "git" section. */
struct host_access {
    bool is_listed;      /* the config has an entry for the host */
    char *token;         /* owned by the receiver, or NULL */
    const char *ssh_key; /* or NULL */
};

/* The rules for a repository that a server's user has named. Nothing of this machine's git settings
 * or credentials is used for it, and no redirect is followed. */
struct untrusted_source {
    const char *token; /* the user's, or NULL; it goes only to the host of the source's URL */
    /* Blocks. Fails unless git may connect to this http or https URL. May set *pin to the addresses
     * that git must use, as "HOST:PORT:ADDRESS,ADDRESS", which the caller frees. */
    int (*check)(const void *context, const char *url, char **pin, struct error *err);
    /* Whether the URL's host may send git-lfs to any address, as an LFS server can. */
    bool (*allows_lfs)(const void *context, const char *url);
    const void *context;
};

struct repository_source {
    const char *url; /* or an absolute path, also of a folder inside a repository */
    const char *ref; /* NULL: the default branch */
    /* The folder of the workspace that it goes in, or NULL if it is the whole project. In a folder,
     * it gets its remote in the sandbox. */
    const char *folder;
    const char *subfolder; /* of a remote repository, as "a/b/", if only that is the project */
    bool personal;     /* the caller's own credentials may be used, and any host may be reached */
    bool is_fresh;     /* fetch and resolve again, even if this process already has */
    const char *cache; /* the folder of the cached clones */
    /* May be NULL. Fills `access` for the URL, with the token only if `wants_token`. */
    int (*find_access)(const void *context, const char *url, bool wants_token,
                       struct host_access *access, struct error *err);
    const void *context;
    /* If set, `personal` and `find_access` must not be, and `cache` must be the user's own. The
     * kind of an error is then ERR_GONE if the host cannot be reached, ERR_DENIED if it wants other
     * credentials, ERR_REFUSED if it forbids access, ERR_NOT_FOUND if it has no such repository,
     * and ERR_CONFLICT if that has no such ref. ERR_UNAVAILABLE is a fault of this machine. */
    const struct untrusted_source *untrusted;
};

/* Blocks. Unless `is_fresh` is set, a process fetches each repository only once, so all jobs of a
 * batch see the same state. The request's `folder` and `skip` are unused, and its `blobs` and
 * `stat_cache_folder` are required. */
int repository_snapshot(const struct repository_source *source,
                        const struct snapshot_request *request, struct snapshot *snapshot,
                        struct error *err);
/* Blocks. Fails as repository_snapshot would if this local repository does not have the ref. */
int repository_check_ref(const char *folder, const char *ref, struct error *err);

/* repository_url.c */
/* Turns OWNER/NAME into a GitHub URL, and makes a path absolute, relative to `folder`. Other URLs
 * are copied. */
char *repository_url(const char *given, const char *folder);
/* Resolves a submodule's "./" or "../" URL. Returns NULL if it climbs above the host or the
 * root. */
char *repository_relative_url(const char *parent, const char *url);
/* Returns true for a path or a file:// URL. */
bool repository_is_local(const char *url);
char *repository_without_credentials(const char *url);
/* Returns the host without user or port, or "" for a path. */
char *repository_host(const char *url);
/* Returns true if `url` has the same host as `other`, and either no port or the same port. */
bool repository_shares_host(const char *url, const char *other);
/* Returns true for an http, https, ssh or git URL that is unambiguous, so that git is sure to
 * connect to the host that repository_host returns. */
bool repository_is_plain_url(const char *url);
/* Returns the path of this repository's clone in the cache. The clone may not exist yet. */
char *repository_folder(const char *cache, const char *url);
/* Adds the environment variables that give git a token for this URL's host and an ssh key. Either
 * may be NULL. */
void repository_add_credentials(struct list *env, const char *url, const char *token,
                                const char *ssh_key);
/* Returns the NAME=VALUE environment variable that makes git use this ssh key. */
char *repository_ssh_variable(const char *key);
