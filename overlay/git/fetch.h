/* Runs git against a URL: which hosts may be reached, and with which credentials. */
#pragma once
#include "overlay/git/repository.h"
#include "overlay/git/run.h"

struct fetch_rules {
    const struct repository_source *source;
    const char *project_url; /* the one that the user or the operator chose */
    const atomic_bool *cancelled;
};

struct fetch {
    struct git git;
    const char *url;
    struct list env;
    char *token;
};

/* Fails unless a URL that a repository's own files name may be followed. A local path is left to
 * git's protocol.file.allow, and only if `may_be_local`. */
int fetch_check_url(const struct fetch_rules *rules, const char *url, bool may_be_local,
                    struct error *err);
/* Prepares fetch->git to run in `folder` with the credentials of the URL's host. It borrows both
 * strings. Release it also after a failure. */
int fetch_open(struct fetch *fetch, const struct fetch_rules *rules, const char *url,
               const char *folder, struct error *err);
/* Turns git's failure into an error without secrets, with a kind and a remedy. Returns -1. */
int fetch_explain(const struct fetch *fetch, struct error *err);
void fetch_release(struct fetch *fetch);
