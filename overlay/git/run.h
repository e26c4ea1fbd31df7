/* Runs the git program on this machine, on the person's repository or a cached clone. */
#pragma once
#include "base/json.h"
#include "base/spawner.h"

/* A credential helper that answers with the token in its environment. */
#define GIT_TOKEN_VARIABLE "REINS_GIT_TOKEN"
#define GIT_TOKEN_HELPER                                                                           \
    "GIT_CONFIG_VALUE_1=!f() { printf 'username=x-access-token\\npassword=%s\\n' "                 \
    "\"$" GIT_TOKEN_VARIABLE "\"; }; f"

struct git {
    const char *folder;
    const struct list *env; /* or NULL */
    bool personal;          /* with the caller's own environment, and so their credentials */
    /* No transport is allowed, so a partial clone cannot fetch by whatever its config names. */
    bool offline;
    bool isolated;     /* neither the user's config nor the system's is read */
    bool objects_only; /* no work tree is needed, so one that has been removed is no obstacle */
    /* NULL, or absolute paths in place of what git finds from `folder`. Only for reading a
     * checkout, and `work_tree` only with `git_dir`. */
    const char *git_dir, *work_tree;
    const char *borrows_from; /* or NULL: a bare repository whose objects are visible too */
    const char *input;
    size_t input_size;  /* 0: up to its NUL */
    struct buf *errors; /* if set, gets what git wrote to stderr */
    int output_fd;      /* 0: the output is collected */
    const atomic_bool *cancelled;
};

/* Blocks. Replaces what `output` holds, unless it is NULL. The arguments end with NULL. */
__attribute__((sentinel)) int git_run(const struct git *git, struct buf *output, struct error *err,
                                      ...);
/* A full id, in either object format. */
bool git_is_object_id(const char *text);
bool git_is_sha256(const char *id);
/* Blocks. The settings in force, or those in `blob`, as an object with each key's last value. */
cJSON *git_config_read(const struct git *git, const char *blob, struct error *err);
/* Where a partial clone fetches from, or "" if that is unknown. NULL for any other repository. */
const char *git_promisor_url(const cJSON *config);
/* For the spawner, which runs git only with the verbs, options and variables that git.c lists. */
bool git_is_own_command(const struct list *argv);
bool git_is_own_variable(const char *variable);
/* Opens a folder, which it makes if need be, and waits until no other thread or process holds it.
 */
int git_lock_folder(const char *folder, const atomic_bool *cancelled, struct error *err);
