/* Takes a commit of a repository as a job's base, through a cache of bare clones. */
#pragma once
#include "overlay/snapshot.h"

struct repository_source {
    const char *url;
    const char *ref;             /* NULL: the default branch */
    const char *token, *ssh_key; /* or NULL */
    bool personal;               /* the caller's own credentials may be used */
    bool is_fresh;               /* fetch it even if this process has before */
    const char *cache;
};

/* Turns owner/name into GitHub's URL and a folder into an absolute path, from `folder` on. */
char *repository_url(const char *given, const char *folder);
char *repository_without_credentials(const char *url);
/* "" for a folder. */
char *repository_host(const char *url);
/* Adds the variables that give git the source's token or key. */
void repository_add_credentials(struct list *env, const struct repository_source *source);
/* Where the clone is, or will be. */
char *repository_folder(const char *cache, const char *url);

/* Blocks. As a rule a repository is fetched once in a process's life, so a batch sees one state of
 * it. Of the request, `folder` and `skip` have no part here, and `blobs` and `memo_folder` are
 * needed.
 */
int repository_snapshot(const struct repository_source *source,
                        const struct snapshot_request *request, struct snapshot *snapshot,
                        struct error *err);
/* The part that reads a commit which the clone has. */
int commit_snapshot(const char *clone, const char *commit, const struct snapshot_request *request,
                    struct snapshot *snapshot, struct error *err);

/* NAME=value, which has git use this key. */
char *repository_ssh_variable(const char *key);
