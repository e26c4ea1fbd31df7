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

/* Caches and dependency folders that are nobody's work, whatever the project says. */
extern const char ignore_defaults[];

/* Adds the rules of one file, which lies in `folder` ("" for the root). */
void ignore_add(struct ignore *ignore, const char *folder, const char *text);
/* Adds the rules of the .gitignore in the open folder `fd`, if it has one. */
void ignore_add_folder(struct ignore *ignore, int fd, const char *folder);
/* Forgets all but the first `count` rules: a walk does so on leaving a folder. */
void ignore_truncate(struct ignore *ignore, size_t count);
/* Looks at the path alone, for walks that do not enter ignored folders. */
bool ignore_matches(const struct ignore *ignore, const char *path, bool is_folder);
/* The same, for sets that are asked in turn until one has a matching rule. */
enum ignore_verdict ignore_judge(const struct ignore *ignore, const char *path, bool is_folder);
/* Whether the file, or a folder above it, is matched. */
bool ignore_covers(const struct ignore *ignore, const char *path);
void ignore_release(struct ignore *ignore);
