/* The queue of a server's jobs. A job wants a slot when it is created, when it gets an inbox
 * message, and a while after it has parked. A server that takes a job becomes its holder until it
 * gives the job back. A holder's name is a key that the server keeps locked. These functions block.
 */
#pragma once
#include "base/map.h"
#include "store/store.h"

/* How the name of a holder begins. */
#define QUEUE_SERVER "/server-"

/* In place of the time at which a job wants a slot again. */
#define QUEUE_NEVER 0.0
#define QUEUE_AS_BEFORE (-1.0)
#define QUEUE_FIRST (-2.0) /* ahead of the jobs that were created after it */

/* More than a server takes at once, so counting further would change nothing. */
#define QUEUE_MAX_COUNTED 256

/* The waiting jobs of one batch, or those of one user that are in no batch. */
struct queue_group {
    char *owner;
    char *batch;     /* its key, or empty */
    int64_t waiting; /* counted up to QUEUE_MAX_COUNTED; 0 while the owner is suspended */
    int64_t running;
    int64_t slots; /* INT64_MAX for no limit */
    double oldest_due;
    struct {
        int64_t running;
        int64_t slots; /* the caller sets this, from the config */
        double served; /* when a job of theirs was last taken */
    } user;
};

/* The groups of one owner are adjacent. */
struct queue_groups {
    struct queue_group *items;
    size_t count;
};

int queue_list_groups(struct store *store, struct queue_groups *groups, struct error *err);
void queue_groups_release(struct queue_groups *groups);

struct queue_entry {
    char *key, *batch; /* the caller frees both */
    double waited_s;   /* negative if it is not known */
};

/* Takes the group's oldest job, unless other servers have used up its slots or its owner's. Returns
 * 1, or 0 if there is none to take. */
int queue_take(struct store *store, const char *holder, const struct queue_group *group,
               struct queue_entry *entry, struct error *err);
/* The same for any waiting job that is to be cancelled. */
int queue_take_cancelled(struct store *store, const char *holder, struct queue_entry *entry,
                         struct error *err);
/* Takes one job, whether it waits or not. Fails with ERR_BUSY if this holder has it already, and
 * with ERR_CONFLICT if another has. */
int queue_take_key(struct store *store, const char *holder, const char *key, struct error *err);
/* Gives a job back, to want a slot again at `due`. With `checks_inbox`, an unread message makes it
 * want one now. */
int queue_release(struct store *store, const char *holder, const char *key, double due,
                  bool checks_inbox, struct error *err);
/* Frees the jobs of holders that have died. */
int queue_recover(struct store *store, struct error *err);

/* Adds the keys of a holder's jobs to a set. */
int queue_list_held(struct store *store, const char *holder, struct map *keys, struct error *err);
/* Fails unless the job exists, and no process has opened it since the one with this epoch. */
int queue_check_epoch(struct store *store, const char *key, int64_t epoch, struct error *err);

struct queue_load {
    int64_t servers; /* that are alive */
    int64_t unfit;   /* those of them that cannot run a job */
    int64_t held;    /* jobs, by all of them */
    int64_t own;     /* jobs, by this one */
};

/* Tells the other servers whether this one cannot run a job. For a shared store only. */
void queue_set_unfit(struct store *store, const char *holder, bool is_unfit);
/* For a shared store only. */
int queue_read_load(struct store *store, const char *holder, struct queue_load *load,
                    struct error *err);
/* Counts a user's waiting jobs. */
int queue_length(struct store *store, const char *owner, int64_t *length, struct error *err);

struct queue_depth {
    int64_t jobs;
    double longest_wait_s;
};

/* The jobs that wait for a slot on any server. */
struct queue_backlog {
    struct queue_depth single, batched;
};

int queue_read_backlog(struct store *store, struct queue_backlog *backlog, struct error *err);
