/* Jobs and their event logs: creating a job, appending and reading events, and finding jobs. */
#pragma once
#include "base/json.h"
#include "overlay/blobs.h"
#include "store/event_type.h"
#include "store/job_key.h"
#include "store/job_status.h"
#include "store/spans.h"

struct charge;
struct connection;
struct store;

/* Where a job's log ends, and which claim on the job may append to it. */
struct position {
    uint32_t epoch; /* incremented by each store_claim */
    int64_t seq;    /* of the last event */
};

/* Makes this process, which must hold the job's lock, its only writer: appends with an older epoch
 * are refused from now on. With `create`, a missing job is created with no events. */
int store_claim(struct store *store, const char *key, bool create, struct position *position,
                struct error *err);

struct event {
    int64_t seq;
    double time;
    enum event_type type;
    char *data; /* a JSON object */
    double usd; /* what the job's owner pays for it; 0 in an event that is read from the store */
};

/* Prints the event as one line of JSON: {"seq", "time", "type", "data"}. */
void event_print(struct buf *out, const struct event *event);

/* Events that are stored together or not at all, and the job's row after them. */
struct append {
    char *key;
    struct position after;
    struct event *events;
    size_t count;
    struct charge **charges; /* for the events; see spending.h */
    size_t charge_count;
    struct blob_batch blobs; /* blobs that the events refer to, and the store may lack */
    struct span_append traced;
    enum job_status status;
    char *summary;
    char *approvers; /* the group that may see the job while a call awaits its approval, or NULL */
    const char *needs;  /* static text from approval_needs, or NULL */
    int64_t inbox_done; /* inbox messages up to this id are handled, and are deleted */
    bool refused; /* output: another process has claimed the job, or the log has other events */
};

/* Writes all appends with one transaction and one sync. Repeating an append is harmless. */
int store_append(struct store *store, struct append **appends, size_t count, struct error *err);

struct new_job {
    const char *owner, *shared, *project; /* each may be NULL */
    const char *batch;                    /* its key, or empty */
    double time;
};

/* Like store_create, within a transaction, and with the append's status. */
bool store_insert_job(struct store *store, struct connection *writing, const struct append *append,
                      const struct new_job *job);
/* Creates a job with its first events, and queues it if it has an owner and has not ended. `shared`
 * is a group that may see it, or NULL. Returns 1, or 0 if the key is already in use. */
int store_create(struct store *store, const struct append *append, const char *owner,
                 const char *shared, const char *project, struct error *err);
void append_release(struct append *append);

typedef void event_function(void *context, const struct event *event);
/* Calls `each` for the events whose seq is greater than `after`, in order. */
int store_events(struct store *store, const char *key, int64_t after, event_function *each,
                 void *context, struct error *err);

/* Calls `each` for all the job's events of one type, in order. */
int store_events_of_type(struct store *store, const char *key, enum event_type type,
                         event_function *each, void *context, struct error *err);

/* Like store_events, but stops once about `bytes` of event data have been read. */
int store_some_events(struct store *store, const char *key, int64_t after, size_t bytes,
                      event_function *each, void *context, struct error *err);

/* Sets *seq to that of the last event of this type up to *seq, or to 0. */
int store_find_last_event(struct store *store, const char *key, enum event_type type, int64_t *seq,
                          struct error *err);

/* Adds the summaries of the jobs whose keys start with `prefix`, newest first, each with its "key".
 * Subagents are left out. */
int store_list(struct store *store, const char *prefix, cJSON *jobs, struct error *err);
/* Adds the keys of a job's subagents, at any depth. */
int store_list_subagents(struct store *store, const char *key, struct list *keys,
                         struct error *err);
/* An SQL condition on the jobs table. */
#define IS_NO_SUBAGENT "key NOT LIKE '%~%'"
/* Sets *summary to NULL if there is no such job. */
int store_summary(struct store *store, const char *key, cJSON **summary, struct error *err);
/* Resolves a name that a user typed to a job's key. The name may be a key, an id that only one
 * batch has, or a unique prefix of either. */
char *store_find(struct store *store, const char *name, struct error *err);
/* Fills `err` for a name that matches several jobs, and lists them. */
void job_name_is_ambiguous(const char *name, bool is_exact, const struct list *names,
                           struct error *err);
/* Deletes the job's row, events and inbox. The audit log names `user` (NULL for the operator). */
int store_remove(struct store *store, const char *user, const char *key, struct error *err);
