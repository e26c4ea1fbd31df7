/* The audit log: who asked for what, and what was done. Entries outlive their jobs.
 *
 * Writing an entry is one INSERT that reads nothing, so writers do not compete for the end of the
 * hash chain. Shortly afterwards some process "seals" the entry: it gives it the next number, and a
 * hash that covers it and the entry before.
 *
 * In every function, `job` is a key or NULL. `who` is a user's name, one of the AUDIT_ names, or
 * NULL for the operator. `what` is one word. `data` is an object or NULL, and the function takes
 * ownership of it. It must contain no secret, so give only a secret's name, and leave out headers,
 * bodies and query strings. */
#pragma once
#include "store/store.h"

/* No user can have these names. */
#define AUDIT_MODEL "(model)"
#define AUDIT_POLICY "(policy)"
#define AUDIT_PROVIDER "(provider)"
#define AUDIT_REINS "(reins)"
#define AUDIT_STRANGER "(unknown)"
#define AUDIT_OPERATOR "(operator)" /* how a NULL is shown and searched for */

/* For actors. Buffers the entry without blocking, and the log writer stores it within about 0.1 s.
 * Returns false if the buffer is full because the store keeps failing. The caller must then refuse
 * the action. The number of rejected entries is recorded once the store works again. */
bool audit_enqueue(struct store *store, const char *job, const char *who, const char *what,
                   cJSON *data);
/* For worker threads. The entry is sealed and synced when this returns. */
int audit_record(struct store *store, const char *job, const char *who, const char *what,
                 cJSON *data, struct error *err);
/* For the store's own functions. The entry is stored only if the transaction commits. */
void audit_write(struct store *store, struct connection *writing, const char *job, const char *who,
                 const char *what, cJSON *data);
/* Builds an object of strings from pairs of names and values, up to a NULL name. Skips NULL
 * values. */
__attribute__((sentinel)) cJSON *audit_data(const char *name, ...);
/* Adds the size and the hash of a text that must not be stored itself. Returns `data`. */
cJSON *audit_with_digest(cJSON *data, const char *text);

/* Writes the audit entries for a job's new event, if its type has any. */
void audit_event(struct store *store, struct connection *writing, const char *job,
                 const struct event *event);

/* Stores this process's buffered entries, and seals those of all processes. Blocks. */
int audit_seal(struct store *store, struct error *err);
/* Like audit_seal, but only if this process has added an entry since the last seal. */
int audit_seal_if_due(struct store *store, struct error *err);

/* For store_close. Returns the number of buffered entries that could not be stored. */
size_t audit_close(struct store *store);

/* A NULL text matches every entry. */
struct audit_filter {
    const char *job; /* a key or an id */
    const char *who;
    const char *what;      /* also matches the kinds that begin with it and "_" */
    const char *text;      /* a part of the data's JSON */
    int64_t after, before; /* numbers of entries, both exclusive */
    int64_t since, until;  /* in seconds; `until` is exclusive */
    int64_t max;
    bool newest_first;
};

/* Adds sealed entries, each as {"n", "time", "job", "who", "what", "data", "hash"}. An admin or the
 * operator sees all entries, and other users those of the jobs that they can see. */
int audit_list(struct store *store, const char *user, const struct audit_filter *filter,
               cJSON *entries, struct error *err);

struct audit_summary {
    int64_t entries;
    struct hash head;
    bool is_broken; /* tells that verdict from a failure to read */
};

/* Checks the hash chain. An ERR_FAILED names the first entry that breaks it. `earlier` is NULL, or
 * a head from an earlier check, which must still be in the chain. */
int audit_verify(struct store *store, const struct hash *earlier, struct audit_summary *summary,
                 struct error *err);
