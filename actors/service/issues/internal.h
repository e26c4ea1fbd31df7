/* What the parts of a pass share. The members of a watch's data are:
 *
 *   project   the job's
 *   start     what is needed to submit the job, until that has succeeded
 *   handled   the keys of the requests and failed checks that have been decided on
 *   waiting   the text of each request that waits for a round, as it was first seen, by its key
 *   told      the keys of the remarks that the job has been given
 *   rounds    how many messages the job has had, with its task
 *   round     until the last one is answered: {places: [{repo, is_pull, number, thread?}], commits}
 *   outcome   of the ended job: {seq, answer, problem}
 *   pulls     the job's pull requests: [{repo, number, url, commit}]
 *   fixes     how many rounds failed checks have started since a person's last request
 *   gave_up   a failed check was left alone, since `fixes` was at its limit
 *   posting   when a comment was last sent without a reply from the forge
 *   active    when the job was last given work
 *   freed     the `seq` at which the job's sandboxes were deleted
 *   failures  of passes in a row
 *
 * A repository's watch has only `failures`, `since` (when the hook began) and `swept`. */
#pragma once
#include "actors/service/issues/issues.h"
#include "config/issue_hooks.h"
#include "store/inbox.h"

/* The first line of each comment that reins writes begins with this. */
#define OWN_COMMENT_START "<!-- reins "

/* A repository of the job's project. */
struct repository {
    char *key; /* as in a watch's key */
    char *url;
    const char *project, *folder;
    struct forge forge; /* only located, until pass_open_forge */
    cJSON *self;        /* the token's user, once it is open */
};

struct repositories {
    struct repository *items;
    size_t count;
};

/* An issue or a pull request, with its discussion. */
struct page {
    struct repository *repository;
    struct forge_item item;
    bool is_open;
    bool is_confidential;
    cJSON *details; /* NULL if the forge no longer has it */
    cJSON *comments, *labelings, *reviews, *review_comments;
};

enum remark_type {
    REMARK_DESCRIPTION,
    REMARK_LABEL,
    REMARK_COMMENT,
    REMARK_REVIEW,
    REMARK_REVIEW_COMMENT,
};

/* One thing that a person has said or done on a page. */
struct remark {
    enum remark_type type;
    struct page *page;
    const cJSON *json; /* as forge.h describes it */
    char *key;
    bool is_request;     /* it is new, it asks for work, and its author may */
    const char *refusal; /* the reply, if it would be a request but cannot be acted on */
    bool is_in_round;
    size_t place; /* of its reply in the round's places, from 1 */
};

struct pass {
    struct issue_work *work;
    struct store *store;
    const struct config *config;
    const cJSON *hook;
    const atomic_bool *cancelled;
    double began; /* all that it reads from the forge is newer */
    struct watch watch;
    char *stored;                     /* the watch as the store has it, to spare a write */
    struct repositories repositories; /* of the project */
    struct page *pages;               /* the watched one, and then the job's pull requests */
    size_t page_count;
    struct remark *remarks; /* oldest first */
    size_t remark_count, request_count;
    cJSON *writers; /* login -> whether they may write */

    cJSON *job;      /* its summary, or NULL if there is none */
    bool is_busy;    /* it has not ended, or has a message waiting */
    bool is_stopped; /* a request to cancel it is waiting */
    char *refusal;   /* why it cannot be submitted, or NULL */
    bool is_over;    /* all is merged or closed */
    double again_s;  /* if set, another pass is due after this long */
};

/* repositories.c */
/* One forge cannot say who may write on another. So a project on several hosts is followed only if
 * the hook names it. Returns true if it is left out for that reason. */
bool repositories_need_naming(const cJSON *hook, const cJSON *project);
/* Lists those of the hook's repositories that are on a forge of the config. */
struct repositories repositories_of_hook(const struct config *config, const cJSON *hook);
/* Keeps only those of one project: the one named, if it has the repository `key`, or else the first
 * that has. */
void repositories_keep_project(struct repositories *all, const char *project, const char *key);
struct repository *repositories_find(const struct repositories *all, const char *key);
void repositories_release(struct repositories *all);

/* pass.c */
int pass_open_forge(const struct pass *pass, struct repository *repository, struct error *err);
/* Returns a text that changes whenever the watch needs to be stored. */
char *pass_describe_watch(const struct pass *pass);
/* Stores the watch, and with it any `messages` for the job from the person `login`. */
int pass_save_with(struct pass *pass, const struct inbox_batch *messages, const char *login,
                   struct error *err);
int pass_save(struct pass *pass, struct error *err);
/* `set` is "handled" or "told". */
bool pass_has(const struct pass *pass, const char *set, const char *key);
void pass_add(struct pass *pass, const char *set, const char *key);
cJSON *pass_get(const struct pass *pass, const char *name);
void pass_forget(struct pass *pass, const char *name);
const char *pass_user(const struct pass *pass);
/* Whether the error may go away by itself. */
bool error_may_pass(const struct error *err);

/* sweep.c */
/* The pass of a repository's watch. */
int sweep_repository(struct pass *pass, struct error *err);
/* Sets *since to the time before which requests in the watched repository are ignored. */
int sweep_read_start(const struct pass *pass, double *since, struct error *err);

/* pages.c */
/* Reads the watched issue or pull request, without its discussion. */
int pages_read_first(struct pass *pass, struct error *err);
/* Reads the job's pull requests, and every discussion. */
int pages_read_rest(struct pass *pass, struct error *err);
struct page *pages_find(const struct pass *pass, const char *repo, struct forge_item item);
/* Whether this is the label that asks for work. */
bool page_is_label(const struct pass *pass, const char *name);
/* Frees all but the first `kept` pages. */
void pages_drop(struct pass *pass, size_t kept);

/* remarks.c */
/* Lists the remarks on all pages, and decides which are requests. */
int remarks_read(struct pass *pass, struct error *err);
const char *remark_author(const struct remark *remark);
/* The text of a request as it was first seen. */
const char *remark_request(const struct pass *pass, const struct remark *remark);
/* When it was made or last edited. */
double remark_time(const struct remark *remark);
void remarks_release(struct pass *pass);

/* message.c */
/* Returns the text that gives the job the requests of a round, and records what it has been
 * told. */
char *message_of_requests(struct pass *pass, size_t place_count);
/* Adds text that is not to be obeyed. No line of it can pass for a line of the message. */
void message_quote(struct buf *out, const char *text, size_t max);
void message_name_page(struct buf *out, const struct page *page);
extern const char message_instructions[];

/* new_job.c */
/* Writes down and submits a job that the person `login` has asked for. */
int new_job_start(struct pass *pass, const char *task, const char *login, struct error *err);

/* watched_job.c */
int watched_job_read(struct pass *pass, struct error *err);
/* Submits the job that `start` describes. */
int watched_job_submit(struct pass *pass, struct error *err);
/* `login` is NULL if no person asks. */
int watched_job_send(struct pass *pass, const char *text, const char *login, struct error *err);
/* Cancels the job, and once it has ended deletes its sandboxes. */
int watched_job_end(struct pass *pass, struct error *err);

/* rounds.c */
/* Answers the remarks that have a refusal. */
int rounds_refuse(struct pass *pass, struct error *err);
/* Gives the requests to the job, or to a new one. */
int rounds_begin_for_requests(struct pass *pass, struct error *err);
/* Notes that a round begins, whose reply goes to `places`. Takes ownership of them. */
void rounds_open(struct pass *pass, cJSON *places);
/* Returns the place's number, from 1. `thread` may be NULL. */
size_t rounds_add_place(cJSON *places, const struct page *page, const char *thread);
/* Posts the replies of a round that has ended. */
int rounds_answer(struct pass *pass, struct error *err);

/* failed_checks.c */
/* Begins a round if a check has failed on the head of a pull request. */
int failed_checks_handle(struct pass *pass, struct error *err);

/* comments.c */
struct own_comment {
    const char *name; /* unique on its page */
    const char *text;
    const char *thread; /* in which it is a reply, or NULL */
    bool is_updated;    /* if the page has it with another text */
};

/* Posts the comment unless the page has it. If the forge refuses it for good, that is only
 * logged. */
int comments_write(struct pass *pass, struct page *page, const struct own_comment *comment,
                   struct error *err);
/* Whether any reins server seems to have written it. */
bool comment_has_marker(const cJSON *comment);
bool comment_is_own(const struct page *page, const cJSON *comment);
/* Adds text from a model, a program or a person so that the forge takes nothing in it as a
 * command. */
void comment_add_quoted(struct buf *out, const char *text);

/* status.c */
int status_write(struct pass *pass, struct error *err);
/* Adds a sentence on why the ended job has not delivered, if it has not. Returns whether it did. */
bool status_add_trouble(struct buf *out, const struct pass *pass);
