/* The record: each job's events, the blobs that they name, and small tables beside them.
 * These functions block, so actors call them from workers. A job goes by its key, which is its id,
 * "BATCH/ID" for a line of a batch, or "@ACCOUNT/ID" for a server's job. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "base/json.h"
#include "base/map.h"
#include "overlay/blobs.h"
#include "store/db/database.h"
#include "store/db/postgres_lease.h"
#include "store/event_type.h"
#include "store/job_status.h"

/* The entries that actors have noted, and that wait for the clerk. See audit.h. */
struct audit_notes {
    pthread_mutex_t adding, sealing;
    struct audit_entry *entries;
    size_t count, refused;
    atomic_bool is_due;
};

#define RECENT_BLOBS 128

/* See satchel.h. */
struct recent_blobs {
    pthread_mutex_t lock;
    struct blob slots[RECENT_BLOBS];
};

struct store {
    struct blobs blobs;
    struct database *database;
    struct lease *lease; /* on PostgreSQL */
    char *folder;
    int locks, probe; /* one file, opened twice, since a holder cannot see its own locks */
    struct map held;  /* the kernel would give this process the same lock again */
    pthread_mutex_t holding;
    struct audit_notes audit;
    struct recent_blobs recent;
};

/* The id in a key. */
const char *job_id_of(const char *key);
/* The account in a key, as in a struct caller; NULL for a job with no owner. */
char *job_account_of(const char *key);

/* With a URL it is on PostgreSQL, and the folder has only what is this machine's own. */
struct store *store_open(const char *folder, const char *url, struct error *err);
void store_close(struct store *store);
/* Whether the folder has a store on SQLite. */
bool store_is_in(const char *folder);
bool store_is_shared(const struct store *store);

/* To every other process that listens, once the transaction commits. Up to 7,000 bytes, and nothing
 * on SQLite. It can be lost, so a listener also polls. */
void store_announce(struct store *store, struct connection *writing, const char *text);
/* The same with no transaction. It does not block. */
void store_announce_soon(struct store *store, const char *text);
/* `heard` runs on a thread of the store's. NULL ends it. */
void store_listen(struct store *store, hearing_function *heard, void *context);

/* One process owns a job at a time, by a lock that goes when the process ends, or on PostgreSQL
 * when it has been silent for 10 s. Unlocking does not block. */
bool store_lock(struct store *store, const char *key);
void store_unlock(struct store *store, const char *key);
bool store_is_locked(struct store *store, const char *key);
/* By this process. It does not block. */
bool store_holds(struct store *store, const char *key);
/* Waits until others can take what has been unlocked. */
void store_settle_locks(struct store *store);
/* SQLite only. */
void store_await_lock(struct store *store, const char *key);

/* For work that uses blobs and has no log: no blob is freed until the store is closed. */
#define STORE_BLOBS_HELD "/blobs"
void store_hold_blobs(struct store *store);

/* Within a transaction that also writes what names the blob, so that no sweep comes between. */
void store_blob_add(struct connection *writing, const struct blob *blob);
/* In one order, so that two writers never wait for each other's rows. */
void store_blobs_add(struct connection *writing, const struct blob *items, size_t count);

struct position {
    uint32_t epoch; /* grows with each new owner */
    int64_t seq;    /* of the last event */
};

/* Makes the lock's holder the job's owner. With `create`, a missing job is made, with no events. */
int store_claim(struct store *store, const char *key, bool create, struct position *position,
                struct error *err);

struct event {
    int64_t seq;
    double time;
    enum event_type type;
    char *data; /* a JSON object */
    struct {
        double usd;
        int64_t input, output;
    } spent; /* in an append: counted to the job's owner */
};

/* As one line of JSON: {"seq", "time", "type", "data"}. */
void event_print(struct buf *out, const struct event *event);

/* Events that count together or not at all. */
struct append {
    char *key;
    struct position after;
    struct event *events;
    size_t count;
    struct blob_batch blobs; /* that its events name, and the store may lack */
    enum job_status status;
    char *summary;
    char *approvers; /* the group that is to answer a call, and sees the job until then; or NULL */
    int64_t inbox_done; /* the job's mail up to this id has been dealt with */
    bool refused;       /* out: the job has another owner, or other events */
};

/* One transaction and one sync for all. A repeat of an append does no harm. */
int store_append(struct store *store, struct append **appends, size_t count, struct error *err);
/* Makes a job with its first events, and queues it if it has an owner. Gives 1, or 0 if the key is
 * taken. */
int store_create(struct store *store, const struct append *append, const char *owner,
                 const char *shared, const char *project, struct error *err);
void append_release(struct append *append);

typedef void event_function(void *context, const struct event *event);
int store_events(struct store *store, const char *key, int64_t after, event_function *each,
                 void *context, struct error *err);

/* The same, but it stops after the event that takes it past about `bytes`. */
int store_some_events(struct store *store, const char *key, int64_t after, size_t bytes,
                      event_function *each, void *context, struct error *err);

/* Adds the summaries of the jobs whose keys start with `prefix`, newest first, each with its "key".
 */
int store_list(struct store *store, const char *prefix, cJSON *jobs, struct error *err);
/* The keys of a job's subagents, and of theirs, are its own with "~" and more. No list has them. */
int store_list_subagents(struct store *store, const char *key, struct list *keys,
                         struct error *err);
#define IS_NO_SUBAGENT "key NOT LIKE '%~%'"
/* The key of the job that is no subagent. */
char *store_root_key(const char *key);
/* One job's summary, or NULL if there is no such job. */
int store_summary(struct store *store, const char *key, cJSON **summary, struct error *err);
/* The key of the job that a person means: a key, an id that only one batch has, or else the start
 * of either that only one job has. */
char *store_find(struct store *store, const char *name, struct error *err);
/* Fills `err`, and lists the candidates. */
void job_name_is_ambiguous(const char *name, bool is_exact, const struct list *names,
                           struct error *err);
/* `user` is for the audit: who asked, or NULL for the operator. */
int store_remove(struct store *store, const char *user, const char *key, struct error *err);

/* Mail for a job's owner from other processes. Each is {"id", "job", "type", "text"}. It queues a
 * server's job. */
int store_inbox_put(struct store *store, const char *key, const char *type, const char *text,
                    int64_t *id, struct error *err);
/* The same from a user, not the operator. A message, a cancel and a resume go in the audit. */
int store_inbox_from(struct store *store, const char *user, const char *key, const char *type,
                     const char *text, int64_t *id, struct error *err);
/* The same, just after another letter, so that the job sees both or neither. NULL for `first_text`
 * leaves that one out. */
int store_inbox_after(struct store *store, const char *user, const char *key,
                      const char *first_type, const char *first_text, const char *type,
                      const char *text, int64_t *id, struct error *err);
/* NULL for `key` gives that of every job that this process is running. */
int store_inbox_list(struct store *store, const char *key, cJSON *mail, struct error *err);

/* What tells this store's VMs from those of another. */
int store_identity(struct store *store, struct buf *id, struct error *err);

/* VMs that may exist. A record has the VM's "name" and its owner's key as "job". It is read with
 * the "state" that it was last marked with, and "since". */
int store_vm_put(struct store *store, const cJSON *record, struct error *err);
/* Both give 1, or 0 if another was first: to use the name, or to take the VM from its owner. */
int store_vm_add(struct store *store, const cJSON *record, struct error *err);
int store_vm_take(struct store *store, cJSON *record, const char *key, struct error *err);
/* A mark never replaces a later one. */
int store_vm_mark(struct store *store, const char *name, const char *state, double since,
                  struct error *err);
/* NULL in *record if there is none. */
int store_vm_get(struct store *store, const char *name, cJSON **record, struct error *err);
int store_vm_remove(struct store *store, const char *name, struct error *err);
int store_vm_list(struct store *store, const char *key, cJSON *records, struct error *err);
