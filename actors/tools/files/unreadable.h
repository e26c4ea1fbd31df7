/* The files that a policy keeps from `read`, for all else that would show them without naming them:
 * searches, listings and the imports of instruction files. */
#pragma once
#include "base/ignore.h"
#include "store/users.h"

struct unreadable_rule {
    const cJSON *rule;
    struct ignore path;
    bool allows;
};

/* A zeroed one covers nothing. */
struct unreadable {
    struct unreadable_rule *rules;
    size_t count;
    const char *tool;
};

/* Blocks. `policy` may be NULL, and must outlive the result. The path rules for `tool` hold too.
 * A search may go on below `judged`, its own path or NULL, where a person or a program has allowed
 * that. */
int unreadable_init(struct unreadable *unreadable, const cJSON *policy, const char *tool,
                    const char *judged, struct store *store, const char *owner, struct error *err);
bool unreadable_covers(const struct unreadable *unreadable, const char *path);
void unreadable_release(struct unreadable *unreadable);
