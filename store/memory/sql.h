/* SQL fragments and helpers that the files in this folder share. */
#pragma once
#include "store/job_access.h"
#include "store/memory/stores.h"

/* The parameters $1 to $3 of a statement that starts with WITH_SPACES. */
#define USER_VALUES(user)                                                                          \
    TEXT((user)->removed_user ? (user)->removed_user : (user)->name), TEXT((user)->job),           \
        TEXT((user)->scope)

/* The parameters $1 to $6 of a statement that starts with WITH_SPACES_AT. */
#define PATH_VALUES(user, path)                                                                    \
    USER_VALUES(user), TEXT(path), TEXT(or_empty((user)->account)), TEXT(memory_store_at(path).text)

/* A group's folder. A sign-on provider's group may have any name, and no two share a folder. */
#define GROUP_FOLDER(group)                                                                        \
    "('/memories/' || CASE WHEN " group " IN ('me', 'all', '.', '..') OR lower(" group             \
    ") = '.git'"                                                                                   \
    " THEN '%' || " group " ELSE replace(replace(" group ", '%', '%25'), '/', '%2F') END)"

/* The access rules. This defines the table `s` of the spaces of the user $1, with each one's key,
 * its folder, and whether the user may write there. A shared space's key is its folder. The job $2
 * has no spaces once its owner has been removed, even if a new user has the same name. While
 * a group may steer the job, it has only the spaces that this group has too. */
#define WITH_SPACES WITH_SPACES_AND("")
/* A user may have very many memory stores, so `s` has only the one that holds the path $4. An
 * archived store is not writable. */
#define WITH_SPACES_AT                                                                             \
    WITH_SPACES_AND(" UNION SELECT id, '" STORES                                                   \
                    "/' || id, CASE WHEN archived = 0 THEN 1 ELSE 0 END"                           \
                    " FROM objects WHERE id = $6 AND " IS_STORE_OF("$5"))
#define IS_STORE_OF(account) "type = '" MEMORY_STORE "' AND owner = " account
#define WITH_SPACES_AND(more)                                                                      \
    "WITH every (space, folder, writable) AS ("                                                    \
    " SELECT 'memories of ' || coalesce($1, ''), '/memories/me', 1"                                \
    " UNION SELECT 'skills of ' || coalesce($1, ''), '/my-skills', 1"                              \
    " UNION SELECT '/memories/all', '/memories/all', CASE WHEN " USER_IS_ADMIN                     \
    "  OR EXISTS (SELECT 1 FROM members WHERE name = $1) THEN 1 ELSE 0 END"                        \
    " UNION SELECT '/skills', '/skills', CASE WHEN " USER_IS_ADMIN " THEN 1 ELSE 0 END"            \
    " UNION SELECT " GROUP_FOLDER("grp") ", " GROUP_FOLDER(                                        \
        "grp") ", 1 FROM members"                                                                  \
               "  WHERE $1 IS NULL OR name = $1"                                                   \
               " UNION SELECT space, space, 1 FROM memory_spaces"                                  \
               "  WHERE $1 IS NULL AND space >= '/memories/' AND space < '/memories0'" more "),"   \
               " s AS (SELECT every.*, CAST($3 AS TEXT) AS scope FROM every WHERE $1 IS NULL OR"   \
               "  (" USER_EXISTS " OR EXISTS (SELECT 1 FROM removed_users WHERE name = $1))"       \
               "  AND NOT EXISTS (SELECT 1 FROM jobs WHERE key = $2 AND (owner <> $1 OR "          \
               "steerable = 1"                                                                     \
               "   AND every.space NOT IN ('/memories/all', '/skills', " GROUP_FOLDER(             \
                   "shared") ")))) "

/* Whether the row `m` of memory_heads is a file that is visible from this scope. */
#define SEEN_FROM(scope)                                                                           \
    "m.mode <> 0 AND (CAST(" scope " AS TEXT) IS NULL OR m.scope = " scope " OR m.scope = ''"      \
    " AND NOT EXISTS (SELECT 1 FROM memory_heads own"                                              \
    " WHERE own.space = m.space AND own.path = m.path AND own.scope = " scope "))"

#define VERSION_COLUMNS                                                                            \
    "v.path, v.mode, v.size, v.hash, v.version, v.time, v.author, v.job, v.scope"
#define VERSION_OF_HEAD "v.space = m.space AND v.path = m.path AND v.version = m.version"
#define HASH(value) BYTES(&(value), sizeof(value))

/* Reads a row that starts with VERSION_COLUMNS. The result's strings point into the row. */
struct memory_version memory_version_of(const struct value *row);
/* Whether an agent's write to this folder is a proposal. */
bool memory_needs_review(const struct memory_user *user, const char *folder, bool has_users);
/* Finds a version that is not a deletion. If *version is 0, finds the newest. The entry points to
 * `path`. If `scope` is not NULL, it is set to a copy of the version's scope. */
int memory_find(struct connection *connection, const struct memory_user *user, const char *path,
                int64_t *version, struct entry *entry, char **scope, struct error *err);
/* Checks a change with the permissions of `user`, and stores it under the name of `author`. Returns
 * false if it is refused. If `scope` is NULL, one is chosen. */
bool memory_submit(struct store *store, struct connection *writing, const struct memory_user *user,
                   const struct memory_user *author, const char *scope,
                   struct memory_change *change);
/* Ends the transaction. If it commits but `refusal` is set, fails with that error. */
int memory_commit(struct connection *writing, const struct error *refusal, struct error *err);
/* Fills change->refusal if the content may not be stored. Call it outside a transaction. */
int memory_check_content(struct store *store, struct memory_change *change, struct error *err);
/* Returns who the user is, as a version in a memory store records it. */
char *memory_actor(const struct memory_user *user);
/* Adds a row's hash and time to a map for memory_free_contents. */
void memory_note_content(void *written, const struct value *row);
/* How long erasing waits for jobs that are taking a snapshot, and for readers of the store. */
#define ERASE_WAIT_S 10
/* Deletes the blobs in `written` that nothing else uses; see blob_gc_erased. Returns 1 if jobs that
 * are starting have kept it from that, 0, or -1. */
int memory_free_contents(struct store *store, const struct map *written, struct error *err);
