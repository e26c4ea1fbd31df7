/* The audit: who asked for what, and what was done. Entries outlive their jobs.
 *
 * Writing an entry is one INSERT that reads nothing, so writers never wait for each other's head.
 * Shortly after, whichever process comes first seals it: gives it the next number, and a hash that
 * covers it and the entry before.
 *
 * `job` is a key or NULL. `who` is a user's name, AUDIT_MODEL, or NULL for the operator. `what` is
 * one word. `data` is an object or NULL, and is taken. It must hold no secret: name one, and leave
 * out headers, bodies and query strings. */
#pragma once
#include "store/store.h"

/* No user can have these names. */
#define AUDIT_MODEL "(model)"
#define AUDIT_POLICY "(policy)"
#define AUDIT_REINS "(reins)"

/* For actors: it never waits, and the clerk writes the entry within about 0.1 s. False if the store
 * has failed for so long that no more can be held: then refuse what the entry was about. How many
 * were turned away is recorded once the store works again. */
bool audit_note(struct store *store, const char *job, const char *who, const char *what,
                cJSON *data);
/* For workers: the entry is sealed and on the disk when this returns. */
int audit_record(struct store *store, const char *job, const char *who, const char *what,
                 cJSON *data, struct error *err);
/* For the store's own functions: the entry counts if the transaction does. */
void audit_write(struct store *store, struct connection *writing, const char *job, const char *who,
                 const char *what, cJSON *data);
/* An object of strings, from names and values up to a NULL name. A NULL value is left out. */
__attribute__((sentinel)) cJSON *audit_data(const char *name, ...);
/* Adds the size and the hash of a text that is not to be kept, and gives `data`. */
cJSON *audit_with_digest(cJSON *data, const char *text);

/* Writes the entries that a job's new event stands for, if any. */
void audit_derive(struct store *store, struct connection *writing, const char *job,
                  const struct event *event);

/* Writes this process's notes, and seals the entries of all. It blocks. */
int audit_seal(struct store *store, struct error *err);
/* The same, if this process has noted or written anything since the last time. */
int audit_seal_if_due(struct store *store, struct error *err);

/* For store_close. Gives how many notes could not be written. */
size_t audit_close(struct store *store);

/* Adds up to `most` sealed entries after number `after`, each {"n", "time", "job", "who", "what",
 * "data", "hash"}. An admin or the operator sees all, others those of the jobs that they see. `job`
 * is a key, an id, or NULL for any. */
int audit_list(struct store *store, const char *user, const char *job, int64_t after, int64_t max,
               cJSON *entries, struct error *err);

struct audit_verdict {
    int64_t entries;
    struct hash head;
};

/* ERR_FAILED names the first entry that breaks the chain. `earlier` is a head that must be in the
 * chain, or NULL. */
int audit_verify(struct store *store, const struct hash *earlier, struct audit_verdict *verdict,
                 struct error *err);
