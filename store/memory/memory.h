/* Memories and skills: small files of which every version is kept. These functions block.
 *
 * A file is in a "space", which belongs to one user, one group or everybody. A path starts with the
 * space's folder: /memories/me, /memories/GROUP, /memories/all, /skills or /my-skills. Every
 * statement looks the space up by the user's name, so other users' spaces do not exist for them.
 * A memory store (stores.h) is one more space, with the folder /stores/ID.
 *
 * Each version has a "scope". What a job writes is visible only to jobs of the same project, and
 * what a person writes is visible to all. */
#pragma once
#include "overlay/tree.h"
#include "store/store.h"

#define MEMORIES "/memories"
#define SKILLS "/skills"
#define OWN_SKILLS "/my-skills"
#define STORES "/stores"

#define EVERY_PROJECT ""
/* The longest scope. PostgreSQL limits the size of an index entry. */
#define MAX_SCOPE_BYTES 900

#define MAX_MEMORY_PATH 255
#define MAX_SPACE_FILES 2000
#define MAX_SPACE_BYTES (16 * MIB)
#define MAX_SPACE_PROPOSALS 200

struct memory_user {
    const char *name;    /* NULL is the operator */
    const char *account; /* owns their memory stores */
    const char *api_key; /* the id of the token, if a program is calling */
    const cJSON *rules;  /* the config's "memory" */
    /* Set for an agent: its job's key, and an id for this call within the job. A program that may
     * repeat its request has only `call`. */
    const char *job, *call;
    /* The project whose files are visible, besides those for EVERY_PROJECT. A person may pass NULL
     * to see the newest version from any project. */
    const char *scope;
    /* For an admin: the removed user whose private folders to use, or NULL. */
    const char *removed_user;
};

/* Adds {"path", "writable", "review", "writes"} for each space. "writes" counts the writes to
 * it. */
int store_memory_spaces(struct store *store, const struct memory_user *user, cJSON *spaces,
                        struct error *err);
/* Adds only the space with this folder, which may be a memory store's. Returns 1, 0 if there is no
 * such space, or -1. */
int store_memory_space(struct store *store, const struct memory_user *user, const char *folder,
                       cJSON *spaces, struct error *err);

struct memory_version {
    struct entry entry; /* its mode is 0 for a deletion */
    int64_t version;
    double time;
    const char *author, *job, *scope;
};
typedef void memory_function(void *context, const struct memory_version *version);

/* Calls `each` for the files at or below `path` ("" for all), in order. If the user has no scope, a
 * path appears once for each scope that has it, with the newest last. */
int store_memory_files(struct store *store, const struct memory_user *user, const char *path,
                       memory_function *each, void *context, struct error *err);
/* For each file below `path` that this agent's call has already written, calls `each` with the
 * previous version. */
int store_memory_before_call(struct store *store, const struct memory_user *user, const char *path,
                             memory_function *each, void *context, struct error *err);
/* Calls `each` for a file's versions, newest first. */
int store_memory_log(struct store *store, const struct memory_user *user, const char *path,
                     memory_function *each, void *context, struct error *err);
/* If *version is 0, reads the newest version and sets *version to its number. */
int store_memory_read(struct store *store, const struct memory_user *user, const char *path,
                      int64_t *version, struct buf *content, struct error *err);

#define ANY_VERSION (-1)

struct memory_change {
    struct entry entry;        /* mode 0 deletes the file */
    const struct buf *content; /* NULL if the store has the blob */
    int64_t expected;          /* the version that it replaces; 0 if there must be no file */
    const char *renamed;       /* in a memory store: the id of the memory that moves here */
    /* Output: one of these three is set. An ERR_CONFLICT means that `expected` is out of date. */
    int64_t version, proposal;
    struct error refusal;
    bool is_for_one_project; /* output */
};

/* Writes the changes in one transaction. With `whole`, one refusal rolls back all of them and
 * becomes the error. If an agent's call repeats a change, it is not made again and gets the same
 * outcome. */
int store_memory_write(struct store *store, const struct memory_user *user,
                       struct memory_change *changes, size_t count, bool whole, struct error *err);
/* Writes an earlier version again, and sets *version to the new version's number. */
int store_memory_restore(struct store *store, const struct memory_user *user, const char *path,
                         int64_t *version, struct error *err);
/* Moves to `scope` the memories and jobs that the migration from schema 1 put in the scope
 * `earlier`. */
int store_memory_adopt(struct store *store, const char *earlier, const char *scope,
                       struct error *err);
/* Removes every version and proposal of a file, in all projects, and overwrites their bytes. Sets
 * these in `outcome`: "path", "versions", "proposals", "jobs" (the user's jobs whose logs used the
 * file), "other_jobs" (how many other jobs did) and "kept" (how many contents are still in use
 * elsewhere). */
int store_memory_erase(struct store *store, const struct memory_user *user, const char *path,
                       cJSON *outcome, struct error *err);
/* Call this when a job is removed, so that the writes of a later job with the same key are not
 * mistaken for repeats. */
void store_memory_forget_calls(struct connection *writing, const char *job);
/* Fills `err` for a write based on an old version, and returns -1. `now` is 0 if the file is
 * gone. */
int memory_is_stale(const char *path, int64_t expected, int64_t now, struct error *err);
/* Returns a job's key without its "@ACCOUNT/" prefix. `key` may be NULL. */
const char *memory_job_id(const char *key);
/* Returns the reason why a skill cannot have this name, or NULL if it can. */
const char *skill_name_problem(const char *name, size_t size);

/* Adds the waiting proposals, each as {"id", "path", "time", "author", "job", "deleted", "text",
 * "current", "stale"}. A proposal is an agent's change that a person must review first. */
int store_proposals(struct store *store, const struct memory_user *user, cJSON *proposals,
                    struct error *err);
/* Sets "id" and "path" in `outcome`, and "version" if the proposal is accepted. */
int store_proposal_decide(struct store *store, const struct memory_user *user, int64_t id,
                          bool accept, cJSON *outcome, struct error *err);
