/* What the statements about memory share. */
#pragma once
#include "actors/store/access.h"
#include "actors/store/memory.h"

/* The rights. `s` has the spaces of the user $1: each one's key, its folder, and whether the user
 * may write there. A shared space's key is its folder. */
#define WITH_SPACES                                                                                \
    "WITH every (space, folder, writable) AS ("                                                    \
    " SELECT 'memories of ' || coalesce($1, ''), '/memories/me', 1"                                \
    " UNION SELECT 'skills of ' || coalesce($1, ''), '/my-skills', 1"                              \
    " UNION SELECT '/memories/all', '/memories/all', 1"                                            \
    " UNION SELECT '/skills', '/skills', CASE WHEN " USER_IS_ADMIN " THEN 1 ELSE 0 END"            \
    " UNION SELECT '/memories/' || grp, '/memories/' || grp, 1 FROM members"                       \
    "  WHERE $1 IS NULL OR name = $1"                                                              \
    " UNION SELECT space, space, 1 FROM memory_spaces"                                             \
    "  WHERE $1 IS NULL AND space >= '/memories/' AND space < '/memories0'),"                      \
    " s AS (SELECT * FROM every WHERE $1 IS NULL OR EXISTS (SELECT 1 FROM users WHERE name = "     \
    "$1)) "

#define VERSION_COLUMNS "v.path, v.mode, v.size, v.hash, v.version, v.time, v.author, v.job"
#define HASH(value) BYTES(&(value), sizeof(value))

/* From a row that begins with VERSION_COLUMNS. It points into the row. */
struct memory_version memory_version_of(const struct value *row);
/* Whether an agent's write to this folder is a proposal. */
bool memory_needs_review(const struct memory_user *user, const char *folder, bool has_users);
/* Finds a version that is a file; 0 means the newest. The entry's path is `path`. */
int memory_find(struct connection *connection, const struct memory_user *user, const char *path,
                int64_t *version, struct entry *entry, struct error *err);
