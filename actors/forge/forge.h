/* One interface to GitHub, Gitea and GitLab. Each is one file that fills a forge_kind, and one row
 * in forge.c. Call an operation as forge->kind->get_issue(forge, 7, err).
 *
 * Everything that takes a `struct forge` blocks, so it belongs in a worker. A function that returns
 * JSON returns NULL on failure, and the caller frees the result. Lists are whole, however many
 * pages they take, and oldest first. Errors:
 *
 *   ERR_UNAVAILABLE  an outage or a rate limit. A write may have taken effect, so look before
 *                    repeating it. A rate limit pauses all who share the state folder.
 *   ERR_DENIED       the token is wrong, or lacks a right
 *   ERR_NOT_FOUND    there is no such thing, or the token may not see it
 *   ERR_CONFLICT     any other refusal
 *
 * Replies have the same shape on every forge. Every member is present unless it is marked "?". An
 * "author" is a login, a time is in seconds since 1970, and an "id" is a number unless it says
 * otherwise. All text is other people's.
 *
 *   user     {login, id, name, email}  The email is one that the forge links to the account, and
 *            never a private one.
 *   issue    {number, url, title, body, author, created, state: "open"|"closed", labels: [NAME],
 *            is_confidential?}  A confidential issue has fewer readers than its repository.
 *   comment  {id, url, body, author, created, updated}
 *   label    {id, name, author, created}  One addition of a label; the id is the addition's.
 *   pull     {number, url, title, body, author, created, state: "open"|"closed"|"merged", draft,
 *            head, head_commit, base, from_fork}  `head` and `base` are branches. The title is
 *            without any prefix that marks a draft.
 *   review   {id, url, body, author, created, state: "approved"|"changes_requested"|"commented",
 *            comment?}  `comment` is the id under which its body may have been listed as a comment.
 *   review comment
 *            a comment, and {thread, path, line, is_old_side, diff, is_resolved, review?}
 *            `thread` is a string that the comments of one thread share. `line` is 0 for a whole
 *            file, `diff` is the hunk or "", and `review` is the id of the review that it came in.
 *   check    {id, name, url, summary, state: "pending"|"success"|"failure", log?}  The id is a
 *            string, and changes when the check is run again. One that was skipped or cancelled
 *            counts as a success. `log` is there if the forge has a log for it.
 *   repository
 *            {url, default_branch, can_push, warnings?: [TEXT]}  `can_push` is about the token,
 *            and a warning is about any other right that it lacks.
 *   hook     {id, url, is_active, is_json, events: [NAME], missing_events: [NAME]}  The missing
 *            ones are those that hints need and the hook does not send, in the forge's words. */
#pragma once
#include <stdatomic.h>

#include "base/map.h"
#include "config/config.h"

/* Access to one repository. A zeroed struct is safe to release. */
struct forge {
    const struct forge_kind *kind;
    const cJSON *settings; /* the host's entry in the config's "git" */
    char *host;
    char *repo;  /* OWNER/NAME; on GitLab, the owner may have subgroups */
    char *api;   /* with no final slash */
    char *path;  /* of the repository below `api`, such as "repos/OWNER/NAME" */
    char *token; /* for the API and for git */
    const char *state_folder;
    const atomic_bool *cancelled; /* or NULL */
    /* CI runs that the caller knows of, and owns. Gitea lets only a repository's owners list its
     * runs, so for others list_checks finds logs only in these. */
    const int64_t *known_runs;
    size_t known_run_count;
};

/* An issue or a pull request. GitLab numbers the two separately. */
struct forge_item {
    bool is_pull;
    int64_t number;
};

struct forge_pull_fields {
    const char *title, *body;
    const char *head, *base; /* branches */
    bool draft;
};

enum forge_subject {
    FORGE_OTHER,        /* nothing that reins acts on, such as a ping */
    FORGE_ISSUE,        /* an issue, its labels or its comments changed */
    FORGE_PULL,         /* a pull request, its head, its comments or its reviews changed */
    FORGE_FAILED_CHECK, /* a check, a job or a whole run failed */
};

/* What a webhook is about. It says where to look, and the forge says what is true. The strings
 * point into the payload, and are NULL if it does not have them. */
struct forge_hint {
    enum forge_subject subject;
    const char *repo;   /* as forge.repo; compare it without regard to case */
    const char *sender; /* a login */
    int64_t number;     /* of the issue or pull request, or 0 */
    const char *branch; /* the head of the pull request, or the branch that was checked */
    const char *commit; /* likewise; always set for a check */
    /* A CI run that has begun or changed, whatever the subject. Only a forge that needs
     * `known_runs` sets these. */
    int64_t run;
    const char *run_commit;
};

struct forge_kind {
    const char *name;  /* in the config */
    const char *title; /* in messages */
    /* The API of a server of this kind, below its root, such as "/api/v1". */
    const char *api_path;
    bool has_subgroups;

    /* Sets `path` and `token`, and may do so by asking the forge. */
    int (*open)(struct forge *forge, struct error *err);
    /* Adds the headers of every request, with the one for forge->token. */
    void (*add_headers)(const struct forge *forge, struct list *headers);
    /* May be NULL. Is called when the token was refused. Returns true if the next forge_open gets
     * a new one. */
    bool (*forget_token)(const struct forge *forge);

    /* The user whom the token acts as, and so the author of what reins writes. */
    cJSON *(*get_self)(const struct forge *forge, struct error *err);
    cJSON *(*get_user)(const struct forge *forge, const char *login, struct error *err);
    /* Returns 1 if the user may push to the repository, 0 if not or if there is no such user, or
     * -1. */
    int (*can_write)(const struct forge *forge, const char *login, struct error *err);

    /* Fails with ERR_NOT_FOUND if the number is a pull request's. */
    cJSON *(*get_issue)(const struct forge *forge, int64_t number, struct error *err);
    /* Each time that a label was added to the issue, even if it has been removed since. */
    cJSON *(*list_labelings)(const struct forge *forge, int64_t number, struct error *err);

    /* The open issues and pull requests that have changed since this time, as by a comment or a
     * label, in any order. Each is {number, is_pull}. */
    cJSON *(*list_updated)(const struct forge *forge, double since, struct error *err);

    /* The discussion, without review comments and without the forge's own notes. */
    cJSON *(*list_comments)(const struct forge *forge, struct forge_item item, struct error *err);
    /* Both return the comment. */
    cJSON *(*create_comment)(const struct forge *forge, struct forge_item item, const char *body,
                             struct error *err);
    cJSON *(*update_comment)(const struct forge *forge, struct forge_item item, int64_t id,
                             const char *body, struct error *err);

    cJSON *(*get_pull)(const struct forge *forge, int64_t number, struct error *err);
    /* The pull requests from this branch of the repository itself, in any order: all open ones, and
     * at least the recently closed ones. */
    cJSON *(*list_pulls)(const struct forge *forge, const char *head, struct error *err);
    /* Both return the pull request. Creating one that exists is ERR_CONFLICT. An update ignores
     * `head`, and its `draft` must be what the pull request has now. */
    cJSON *(*create_pull)(const struct forge *forge, const struct forge_pull_fields *fields,
                          struct error *err);
    cJSON *(*update_pull)(const struct forge *forge, int64_t number,
                          const struct forge_pull_fields *fields, struct error *err);

    /* Both leave out what has not been submitted. A dismissed review is left out too. */
    cJSON *(*list_reviews)(const struct forge *forge, int64_t number, struct error *err);
    cJSON *(*list_review_comments)(const struct forge *forge, int64_t number, struct error *err);
    /* `comment` is any of the thread's, from list_review_comments, which lists the reply too. */
    int (*reply)(const struct forge *forge, int64_t number, const cJSON *comment, const char *body,
                 struct error *err);

    /* The latest attempt of each of the commit's checks: the jobs of the forge's own CI, and the
     * statuses that others have set. */
    cJSON *(*list_checks)(const struct forge *forge, const char *commit, struct error *err);
    /* Adds the log of a check that has "log", or its last megabytes, as raw bytes. */
    int (*read_log)(const struct forge *forge, const cJSON *check, struct buf *out,
                    struct error *err);

    cJSON *(*get_repository)(const struct forge *forge, struct error *err);
    /* The repository's own hooks. This takes an administrator's token. */
    cJSON *(*list_hooks)(const struct forge *forge, struct error *err);
    /* Asks the forge to send the hook a test delivery, which may come after this returns. */
    int (*test_hook)(const struct forge *forge, int64_t id, struct error *err);

    /* The rest is about webhooks, and does not block. The names in `headers` are in lower case. */
    const char *event_header, *delivery_header, *signature_header;
    bool (*is_signed)(const struct map *headers, const struct buf *body, const char *secret);
    /* `event` is the value of event_header. `hint` starts zeroed. */
    void (*read_hint)(const char *event, const cJSON *payload, struct forge_hint *hint);
};

/* Opens the repository at this git URL with the config's settings for its host. Fails with
 * ERR_CONFLICT if the URL or the settings do not do. Release `forge` in either case. */
int forge_open(struct forge *forge, const struct config *config, const char *url,
               const char *state_folder, const atomic_bool *cancelled, struct error *err);
/* Like forge_open, but sets only `kind`, `settings`, `host`, `repo` and `api`. Does not block. */
int forge_locate(struct forge *forge, const struct config *config, const char *url,
                 struct error *err);
void forge_release(struct forge *forge);
/* Adds the environment variables with which git fetches from and pushes to `url`. */
void forge_add_git_credentials(const struct forge *forge, const char *url, struct list *env);
/* Fails with ERR_UNAVAILABLE while a rate limit lasts. Every request checks this itself. */
int forge_check_pause(const struct forge *forge, struct error *err);

/* Returns the kind of forge that these headers of a webhook claim to come from, or else GitHub. */
const struct forge_kind *forge_kind_of_delivery(const struct map *headers);

/* Returns the first of the comments that `author` wrote and that contains `marker`, or NULL. */
const cJSON *forge_find_comment(const cJSON *comments, const char *author, const char *marker);

/* Returns the checks of a commit that failed. */
cJSON *forge_failed_checks(const struct forge *forge, const char *commit, struct error *err);
/* Adds a failed check's name, URL, summary and about `max_log` bytes of its log, as valid text with
 * known secrets redacted. A log that is gone is noted, and only an outage fails. */
int forge_describe_check(const struct forge *forge, const cJSON *check, size_t max_log,
                         struct buf *out, struct error *err);
