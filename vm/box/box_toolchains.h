/* What a box needs of each toolchain, so that it works as it does in the user's shell.
 *
 * A list is words with spaces between them, or NULL. A location is "~/path" or "$VARIABLE/path". */
#pragma once
#include "base/strlist.h"

struct toolchain_cache {
    const char *place;    /* from the home; the XDG variables move .cache and .local/share */
    const char *moved_by; /* locations; the first whose variable is set replaces `place` */
    const char *option;   /* the location follows this text in the variable's value */
    const char *named_in; /* variables that tell the tool in the box where the cache is */
    bool is_optional;     /* it only saves time, so it is not worth copying */
};

struct toolchain {
    const char *name;
    struct toolchain_cache caches[10];
    const char *homes;       /* variables that name an installation, which is shown */
    const char *programs;    /* locations that are shown if they are on PATH */
    const char *scripts;     /* locations that shell_init may source */
    const char *passed;      /* variables that keep the user's value */
    const char *set;         /* NAME=value, if the user has one of the caches */
    const char *etc;         /* only a name directly in /etc may have a star */
    const char *credentials; /* settings that are withheld, beyond those of credential_path */
};

/* It ends with a row that has no name. */
extern const struct toolchain box_toolchains[];

void box_toolchain_words(struct list *words, const char *list);
/* The credential files of all rows. */
void box_credential_files(struct list *names);
