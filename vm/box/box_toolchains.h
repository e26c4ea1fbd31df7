/* A table of what each toolchain needs in order to work in a sandbox as it does in the user's
 * shell.
 *
 * A field that holds several values is a space-separated string, or NULL. A "location" is "~/path"
 * or "$VARIABLE/path". */
#pragma once
#include "base/strlist.h"

struct toolchain_cache {
    /* The default path, relative to the home. The XDG variables can move .cache and
     * .local/share. */
    const char *path;
    /* Locations. The first one whose variable is set replaces `path`. */
    const char *overrides;
    /* If set, the location comes after this text in the variable's value. */
    const char *option;
    /* Variables to set in the sandbox so that the tool finds the cache. */
    const char *path_variables;
    /* The cache only saves time, so it is skipped if it would have to be copied. */
    bool is_optional;
};

struct toolchain {
    const char *name;
    struct toolchain_cache caches[10];
    const char *homes;            /* variables that point to an installation, which is mounted */
    const char *programs;         /* locations that are mounted if they are on PATH */
    const char *scripts;          /* locations that shell_init may source */
    const char *passed_variables; /* variables that keep the user's value */
    const char *set_variables;    /* NAME=value pairs to set if the user has one of the caches */
    const char *etc;         /* paths in /etc to mount; only a top-level name may have a wildcard */
    const char *credentials; /* config files to hide, in addition to those of credential_path */
};

/* The table ends with a row whose name is NULL. */
extern const struct toolchain box_toolchains[];

/* Appends the words of a space-separated field, which may be NULL. */
void box_toolchain_words(struct list *words, const char *list);
/* Appends the credential files of all toolchains. */
void box_toolchain_credential_files(struct list *names);
