/* The spans of traces that a collector does not have yet. They are written in the transaction that
 * writes their job's events, and deleted once they are sent, so a kill loses none.
 *
 * A span that has not ended is stored too if other spans name it as their parent. A job that was
 * killed continues it, and an "end" event ends it whoever writes that. So every parent gets sent.
 *
 * Each span has a sender, which is a key that one process has locked. A process sends its own
 * spans, and takes over those of a sender whose lock is gone. */
#pragma once
#include "base/error.h"

/* The prefix of a sender's key. */
#define SPAN_SENDER "/spans-"

struct append;
struct connection;
struct store;

struct stored_span {
    char id[17];
    double started, ended; /* `ended` is 0 while it is open */
    /* {"trace", "parent", "name", "is_client", "error", "attributes", "reals"}. The numbers in
     * "attributes" are whole. It also has "slot" if it was not finished. */
    char *data;
    char *content;        /* {"attributes", "message"} with prompts and outputs, or NULL */
    char *job, *resource; /* set only by spans_take */
};

struct span_list {
    struct stored_span *items;
    size_t count;
};

void span_list_release(struct span_list *spans);

/* The part of an append. */
struct span_append {
    struct span_list spans;
    const char *sender, *resource; /* borrowed for as long as the process runs */
    char trace[33];                /* the job's new trace, or empty */
};

/* Call it after the append's events are written. */
void spans_write(struct connection *writing, const struct append *append);
/* For a job that is being removed: deletes its spans' content, and ends those that are open. */
void spans_remove_job(struct connection *writing, const char *key);

/* What a job needs to begin or continue its trace. */
struct trace_origin {
    char *seed;     /* differs for any two jobs, even with the same key or in different stores */
    char trace[33]; /* the last one that the job has begun, or empty */
    struct span_list open;
    /* The times of its last event, and of the last one that may have let a call start. */
    double last_event, last_call;
};

int spans_read_origin(struct store *store, const char *key, struct trace_origin *origin,
                      struct error *err);
void trace_origin_release(struct trace_origin *origin);

struct span_query {
    const char *sender;
    size_t max_count, max_bytes;
    bool with_content;
};

/* Adds the sender's oldest spans that have ended. If there is room, it takes over some of a dead
 * sender's. Returns 1 if more may be waiting, or else 0 or -1. */
int spans_take(struct store *store, const struct span_query *query, struct span_list *spans,
               struct error *err);
int spans_delete(struct store *store, const struct span_list *spans, struct error *err);
/* Deletes the oldest spans that have ended, beyond `max`, and adds how many to *dropped. */
int spans_trim(struct store *store, size_t max, size_t *dropped, struct error *err);
