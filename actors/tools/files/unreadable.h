/* The files that a policy does not let `read` open. They must also be hidden from everything that
 * could show them without naming them: searches, listings, and imports in instruction files. */
#pragma once
#include "base/ignore.h"
#include "store/users.h"

struct unreadable_rule {
    const cJSON *rule;
    struct ignore path;
    bool allows;
};

/* A zeroed struct hides nothing. */
struct unreadable {
    struct unreadable_rule *rules;
    size_t count;
    const char *tool;
};

/* Blocks. `policy` may be NULL, and must outlive `unreadable`. The path rules for `tool` apply too.
 * `checked_path` is the path that the search itself was checked for, or NULL. If a person or a
 * program has allowed that path, the files below it are not hidden by the same rule. */
int unreadable_init(struct unreadable *unreadable, const cJSON *policy, const char *tool,
                    const char *checked_path, struct store *store, const char *owner,
                    struct error *err);
bool unreadable_covers(const struct unreadable *unreadable, const char *path);
void unreadable_release(struct unreadable *unreadable);
