/* Runs the git program on this machine, in the user's repository or in a cached clone. */
#pragma once
#include "base/json.h"
#include "base/spawner.h"

/* A credential helper that answers with the token in its environment. */
#define GIT_TOKEN_VARIABLE "REINS_GIT_TOKEN"
#define GIT_TOKEN_HELPER                                                                           \
    "GIT_CONFIG_VALUE_1=!f() { printf 'username=x-access-token\\npassword=%s\\n' "                 \
    "\"$" GIT_TOKEN_VARIABLE "\"; }; f"

/* Where and how git is run. */
struct git {
    const char *folder;
    const struct list *env; /* extra environment variables, or NULL */
    bool personal;          /* inherit the user's environment, and so their credentials */
    /* Disables all transports, so that a partial clone cannot fetch from whatever its config
     * names. */
    bool offline;
    bool isolated;     /* neither the user's config nor the system's is read */
    bool objects_only; /* works even if the work tree has been removed */
    /* Absolute paths that override what git finds from `folder`, or NULL. They are allowed only
     * with commands that write nothing, and `work_tree` requires `git_dir`. */
    const char *git_dir, *work_tree;
    const char *borrows_from;          /* a bare repository to use as an alternate, or NULL */
    const struct list *settings;       /* each is KEY=VALUE, for -c; or NULL */
    const struct list *last_arguments; /* they follow those of git_run; or NULL */
    const char *input;                 /* for stdin, or NULL */
    size_t input_size;                 /* 0 if `input` ends with a NUL */
    struct buf *errors;                /* if set, gets what git wrote to stderr */
    int output_fd;                     /* where stdout goes; with 0 it is collected */
    double timeout_s; /* 0 for the default, which is long enough for a large clone */
    const atomic_bool *cancelled;
};

/* Blocks. Runs git with the given arguments, which end with NULL. Its stdout replaces the content
 * of `output`, which may be NULL. */
__attribute__((sentinel)) int git_run(const struct git *git, struct buf *output, struct error *err,
                                      ...);
/* Returns true for a full SHA-1 or SHA-256 id. */
bool git_is_object_id(const char *text);
bool git_is_sha256(const char *id);
/* Blocks. Returns the effective settings, or those in `blob` if that is not NULL. The object has
 * the last value of each key. */
cJSON *git_config_read(const struct git *git, const char *blob, struct error *err);
/* Returns the URL that a partial clone fetches from, or "" if that is unknown. Returns NULL for any
 * other repository. */
const char *git_promisor_url(const cJSON *config);
/* The spawner's allowlist: it runs git only with the subcommands, options and variables that run.c
 * lists. */
bool git_command_is_allowed(const struct list *argv);
bool git_variable_is_allowed(const char *variable);
/* Creates the folder if necessary, and waits for an exclusive lock on it. Returns a descriptor that
 * holds the lock, or -1. */
int git_lock_folder(const char *folder, const atomic_bool *cancelled, struct error *err);
