/* Runs the git program on this machine, on the person's repository or a cached clone. */
#pragma once
#include "base/spawner.h"

struct git {
    const char *folder;
    const struct list *env; /* or NULL */
    bool personal;          /* with the caller's own environment, and so their credentials */
    /* No transport is allowed, so a partial clone cannot fetch by whatever its config names. */
    bool offline;
    const char *input;
    size_t input_size;  /* 0: up to its NUL */
    struct buf *errors; /* if set, gets what git wrote to stderr */
    int output_fd;      /* 0: the output is collected */
    const atomic_bool *cancelled;
};

/* Blocks. Replaces what `output` holds, unless it is NULL. The arguments end with NULL. */
__attribute__((sentinel)) int git_run(const struct git *git, struct buf *output, struct error *err,
                                      ...);
/* For the spawner, which runs git only with the verbs, options and variables that git.c lists. */
bool git_is_own_command(const struct list *argv);
bool git_is_own_variable(const char *variable);
/* Opens a folder, which it makes if need be, and waits until no other thread or process holds it.
 */
int git_lock_folder(const char *folder, const atomic_bool *cancelled, struct error *err);
