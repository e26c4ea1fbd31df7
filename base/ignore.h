/* Rules in the syntax of .gitignore. A later rule wins; a zeroed set matches nothing. */
#pragma once
#include "base/strlist.h"

struct ignore_rule {
    char *folder, *pattern;
    bool negated, folders_only, anchored;
};

struct ignore {
    struct ignore_rule *rules;
    size_t count;
    bool folds_case; /* as git does with core.ignoreCase; set it before adding rules */
};

enum ignore_verdict { IGNORE_UNMATCHED, IGNORE_YES, IGNORE_NO };

/* Rules for caches and dependency folders, which are ignored whatever the project says. */
extern const char ignore_defaults[];

/* Adds the rules of one file, which is in `folder` ("" for the root). */
void ignore_add(struct ignore *ignore, const char *folder, const char *text);
/* Adds the rules of the .gitignore in the open folder `fd`, if it has one. */
void ignore_add_folder(struct ignore *ignore, int fd, const char *folder);
/* Drops all but the first `count` rules. A tree walk does this when it leaves a folder. */
void ignore_truncate(struct ignore *ignore, size_t count);
/* Matches the path but not its parent folders. This suits walks that skip ignored folders. */
bool ignore_matches(const struct ignore *ignore, const char *path, bool is_folder);
/* Like ignore_matches, but tells a negated rule from no rule, so that sets can be tried in turn. */
enum ignore_verdict ignore_lookup(const struct ignore *ignore, const char *path, bool is_folder);
/* Whether the file, or a folder above it, is matched. */
bool ignore_covers(const struct ignore *ignore, const char *path);
void ignore_release(struct ignore *ignore);
