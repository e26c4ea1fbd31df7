/* Memories and skills: small files with every version kept. A path begins with the folder of its
 * space, as the user names it: /memories/me, /memories/GROUP, /memories/all, /skills, /my-skills.
 * Each statement finds the space by the user's name, so a space that is not theirs is not there.
 * Each version has a scope: what a job writes is seen only by the jobs of its project, and what a
 * person writes by all. These functions block. */
#pragma once
#include "overlay/tree.h"
#include "store/store.h"

#define MEMORIES "/memories"
#define SKILLS "/skills"
#define OWN_SKILLS "/my-skills"

#define EVERY_PROJECT ""
/* Of a project's scope. PostgreSQL limits the size of what an index holds. */
#define MAX_SCOPE_BYTES 900

#define MAX_MEMORY_PATH 255
#define MAX_SPACE_FILES 2000
#define MAX_SPACE_BYTES (16 * MIB)
#define MAX_SPACE_PROPOSALS 200

struct memory_user {
    const char *name;   /* NULL is the operator */
    const cJSON *rules; /* the config's "memory" */
    /* For an agent: its job's key, and what names this call in that job. */
    const char *job, *call;
    /* The project whose files are seen, beside those for EVERY_PROJECT. A person may give NULL, to
     * see the newest of any project. */
    const char *scope;
    const char *removed_user; /* for an admin: whose private folders are seen, or NULL */
};

/* Adds {"path", "writable", "review", "writes"} for each space. The last grows with every write. */
int store_memory_spaces(struct store *store, const struct memory_user *user, cJSON *spaces,
                        struct error *err);

struct memory_version {
    struct entry entry; /* with no mode for a deletion */
    int64_t version;
    double time;
    const char *author, *job, *scope;
};
typedef void memory_function(void *context, const struct memory_version *version);

/* The files at or below `path` ("" for all), in order. Without a scope, a path comes once for each
 * scope that has it, the newest last. */
int store_memory_files(struct store *store, const struct memory_user *user, const char *path,
                       memory_function *each, void *context, struct error *err);
/* For each file that the user's call has written already, the version before. */
int store_memory_before_call(struct store *store, const struct memory_user *user,
                             memory_function *each, void *context, struct error *err);
/* Newest first. */
int store_memory_log(struct store *store, const struct memory_user *user, const char *path,
                     memory_function *each, void *context, struct error *err);
/* 0 in *version means the newest, and is replaced by its number. */
int store_memory_read(struct store *store, const struct memory_user *user, const char *path,
                      int64_t *version, struct buf *content, struct error *err);

#define ANY_VERSION (-1)

struct memory_change {
    struct entry entry;        /* with no mode to delete */
    const struct buf *content; /* NULL if the store has the blob */
    int64_t expected;          /* the version that it replaces; 0 if there must be no file */
    /* Out: one of the three. ERR_CONFLICT says that it is stale. */
    int64_t version, proposal;
    struct error refusal;
    bool is_for_one_project; /* out */
};

/* One transaction. With `whole`, one refusal undoes all, and is the error. An agent's change that
 * its call has made before is not made again, and has the same outcome. */
int store_memory_write(struct store *store, const struct memory_user *user,
                       struct memory_change *changes, size_t count, bool whole, struct error *err);
/* Writes an earlier version again, and puts the new one's number in *version. */
int store_memory_restore(struct store *store, const struct memory_user *user, const char *path,
                         int64_t *version, struct error *err);
/* Gives `scope` the memories and jobs that the upgrade from schema 1 put in the scope `earlier`. */
int store_memory_adopt(struct store *store, const char *earlier, const char *scope,
                       struct error *err);
/* Removes every version and proposal of a file, in all projects, and overwrites their bytes. Puts
 * in `outcome`: "path", "versions", "proposals", "jobs" (the user's jobs whose logs used the file),
 * "other_jobs" (the number of others') and "kept" (the contents that something else still needs).
 */
int store_memory_erase(struct store *store, const struct memory_user *user, const char *path,
                       cJSON *outcome, struct error *err);
/* For a job that is removed: a later one with its key must not be taken for it. */
void store_memory_forget_calls(struct connection *writing, const char *job);
/* The error for a stale write. `now` is 0 if the file is gone. Always -1. */
int memory_is_stale(const char *path, int64_t expected, int64_t now, struct error *err);
/* A job's id, from the key that a version has. NULL stays NULL. */
const char *memory_job_id(const char *key);
/* Why a skill cannot have this name, or NULL. */
const char *skill_name_problem(const char *name, size_t size);

/* Adds those that wait: {"id", "path", "time", "author", "job", "deleted", "text", "current"}. */
int store_proposals(struct store *store, const struct memory_user *user, cJSON *proposals,
                    struct error *err);
/* Puts "id", "path" and, if it is accepted, "version" in `outcome`. */
int store_proposal_decide(struct store *store, const struct memory_user *user, int64_t id,
                          bool accept, cJSON *outcome, struct error *err);
