/* A watch is an issue, a pull request or a repository that a hook follows on a forge. A hint makes
 * it due, and a server then compares it with the forge and its job. These functions block. */
#pragma once
#include "store/store.h"

enum watch_type { WATCH_ISSUE, WATCH_PULL, WATCH_REPOSITORY };

struct watch_key {
    char *hook;
    char *repo; /* HOST/OWNER/NAME, in lower case */
    enum watch_type type;
    int64_t number; /* 0 for a repository */
};

struct watch {
    struct watch_key key;
    double due;    /* 0 if it only waits for a hint */
    int64_t hints; /* as when it was read, so that a later hint is not overwritten */
    int64_t version;
    char *job;    /* a key, or NULL */
    char *branch; /* that was made for the job, or NULL */
    char *heads;  /* the commits whose checks matter, separated by spaces */
    cJSON *data;  /* NULL if there is no such watch */
};

struct watch_keys {
    struct watch_key *items;
    size_t count;
};

/* The start of the id of a watch's job, by the watch's type. */
const char *watch_type_name(enum watch_type type);
/* Returns a name that is unique to the watch, for its lock and for the log. */
char *watch_name(const struct watch_key *key);
struct watch_key watch_key_copy(const struct watch_key *key);
void watch_key_release(struct watch_key *key);
void watch_keys_release(struct watch_keys *keys);
void watch_release(struct watch *watch);

/* Makes the watch due, and creates it if necessary. */
int watch_hint(struct store *store, const struct watch_key *key, struct error *err);
/* These make the hook's watches due: those with this head, the one with this branch, or all that
 * are polled. Each returns how many there were, or -1. */
int watches_hint_head(struct store *store, const char *hook, const char *commit, struct error *err);
int watches_hint_branch(struct store *store, const char *hook, const char *branch,
                        struct error *err);
int watches_hint_polled(struct store *store, const char *hook, struct error *err);
/* Makes the job's watch due if this event changes what it reports. */
void watches_note_event(struct connection *writing, const char *job, enum event_type type);

/* Adds up to `max` keys, the longest due first. */
int watches_list_due(struct store *store, const char *hook, size_t max, struct watch_keys *keys,
                     struct error *err);
/* Fills `watch`, which must be zeroed. */
int watch_get(struct store *store, const struct watch_key *key, struct watch *watch,
              struct error *err);
/* Returns false if another process has written the watch since it was read. */
bool watch_write(struct connection *writing, struct watch *watch);
/* Changes only the due time. */
int watch_postpone(struct store *store, const struct watch *watch, struct error *err);
/* Does nothing if the watch has had a hint or a write since it was read. */
int watch_remove(struct store *store, const struct watch *watch, struct error *err);
