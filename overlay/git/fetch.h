/* Prepares git to fetch from a URL. It decides which hosts may be reached, and with which
 * credentials. */
#pragma once
#include "overlay/git/repository.h"
#include "overlay/git/run.h"

struct fetch_rules {
    const struct repository_source *source;
    /* The URL that the user or the operator chose. Other URLs come from the repository's own files
     * and are not trusted. */
    const char *project_url;
    const atomic_bool *cancelled;
};

struct fetch {
    struct git git;
    const char *url;
    struct list env, settings;
    bool is_untrusted;
    bool has_ssh_key; /* the config has one for the host */
    char *token;      /* owned; kept to redact it from errors */
};

/* Checks a URL that comes from a repository's own files, such as .gitmodules. A local path is
 * accepted only with `may_be_local`, and only if git's protocol.file.allow permits it. */
int fetch_check_url(const struct fetch_rules *rules, const char *url, bool may_be_local,
                    struct error *err);
/* Prepares fetch->git to run in `folder` with the credentials for the URL's host. It borrows both
 * strings. Call fetch_release after a failure too. */
int fetch_open(struct fetch *fetch, const struct fetch_rules *rules, const char *url,
               const char *folder, struct error *err);
/* Rewrites the error of a failed git command: redacts secrets, and sets its kind and remedy. Logs
 * it, and returns -1. */
int fetch_explain(const struct fetch *fetch, struct error *err);
void fetch_release(struct fetch *fetch);

/* fetch_untrusted.c has the parts of the functions above for a source that is `untrusted`. */
int fetch_untrusted_open(struct fetch *fetch, const struct fetch_rules *rules, struct error *err);
void fetch_untrusted_explain(struct error *err);
