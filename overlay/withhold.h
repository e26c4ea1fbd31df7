/* Decides which files of a project are withheld from a job: credential files that are not
 * committed, and any file that contains a known secret. The user can lift this for a file by naming
 * it in `include`. */
#pragma once
#include "base/ignore.h"

struct secret_finder {
    bool (*found)(const char *bytes, size_t size); /* NULL if no secret is known */
    size_t max_length;                             /* of any text that it looks for */
    /* Changes when the set of known secrets does. */
    uint32_t fingerprint;
};

static inline bool secret_finder_finds(const struct secret_finder *finder, const char *bytes,
                                       size_t size)
{
    return finder->found && finder->found(bytes, size);
}

/* Returns true if `include`, which may be NULL, names this exact file or a kind of credential, as
 * "*.env" does. A broad pattern such as "config/" or "*.json" is assumed to be meant for other
 * files, and exposes no credential. */
bool withhold_is_lifted(const struct ignore *include, const char *path);
/* Returns an `include` pattern that matches only this file, but leaves it withheld if it is a
 * credential. */
char *withhold_unlifting_pattern(const char *path);
/* Adds one `hide` pattern per path, each on its own line. A folder's path ends in a slash. */
void withhold_add_rules(struct buf *rules, const struct list *paths);
