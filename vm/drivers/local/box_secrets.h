/* Tells credentials from the files that packages and toolchains need. Nothing here does any I/O. */
#pragma once
#include "base/strlist.h"

/* What a folder that a local box shows is. */
enum shown_kind {
    SHOWN_MOUNT,
    SHOWN_DEPENDENCY,
    SHOWN_CACHE,
    SHOWN_TOOLCHAIN,
    SHOWN_PROGRAMS, /* a folder on PATH */
    SHOWN_SYSTEM,
};

struct shown_file {
    enum shown_kind kind;
    const char *path; /* it starts with the last two names of the shown folder */
    size_t depth;     /* 0 directly in that folder */
};

/* `settings` is what box_credential_files gives. */
bool box_name_is_secret(const struct shown_file *file, const struct list *settings);
bool box_content_is_secret(const struct shown_file *file, const char *bytes, size_t size);
/* Whether a program could need this file beside it, though it is not executable. */
bool box_name_is_program_part(const char *name);
/* Whether a variable's value has a password, as in a URL or a -D option. */
bool box_value_is_secret(const char *value);
bool box_has_known_secret(const struct list *secrets, const char *bytes, size_t size);
