/* Heuristics that tell credentials apart from the files that packages and toolchains need. Nothing
 * here does any I/O. */
#pragma once
#include "base/strlist.h"

/* The kinds of host folders that are exposed to a local sandbox. */
enum exposed_kind {
    EXPOSED_MOUNT,
    EXPOSED_DEPENDENCY,
    EXPOSED_CACHE,
    EXPOSED_TOOLCHAIN,
    EXPOSED_PROGRAMS, /* a folder on PATH */
    EXPOSED_SYSTEM,
};

struct exposed_file {
    enum exposed_kind kind;
    const char *path; /* starts with the last two components of the exposed folder */
    size_t depth;     /* 0 for a file directly in that folder */
};

/* `settings` is the list from box_toolchain_credential_files. */
bool box_secrets_match_name(const struct exposed_file *file, const struct list *settings);
bool box_secrets_match_content(const struct exposed_file *file, const char *bytes, size_t size);
/* Returns true if a program could need a file of this name next to it, although it is not
 * executable. */
bool box_secrets_is_program_part(const char *name);
/* Returns true if a variable's value contains a password, as in a URL or a -D option. */
bool box_secrets_match_value(const char *value);
bool box_secrets_match_known(const struct list *secrets, const char *bytes, size_t size);
