/* A command is one table entry: its help, its flags and its function. */
#pragma once
#include <stdio.h>

#include "base/json.h"
#include "base/map.h"

enum exit_code {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_LIMIT = 3,
    EXIT_CHECK_FAILED = 4,
    EXIT_PARKED = 5,
    EXIT_CONFLICT = 6,
    EXIT_CANCELLED = 130,
};

struct flag {
    const char *name; /* with its dashes */
    const char
        *value; /* its name in the help; NULL for a switch; in brackets if it may be left out */
    const char *help;
};

struct arguments {
    const struct command *command;
    struct list words;
    size_t before_dashes; /* how many of the words came before "--" */
    struct map flags;     /* a flag's name to the struct list of its values */
};

struct client;

struct command {
    const char *name, *words, *summary;
    size_t min, max;          /* words */
    const struct flag *flags; /* ends with a zeroed one; may be NULL */
    /* Gives an exit code, or -1 with `err` filled. */
    int (*run)(const struct arguments *arguments, struct error *err);
    /* The same through a server. A command without one works on the state folder: it ignores
     * REINS_SERVER, and refuses --server. */
    int (*remote)(struct client *client, const struct arguments *arguments, struct error *err);
    bool ignores_server; /* it works on local files, so --server does no harm */
};

extern const struct command diff_command, apply_command, pr_command, audit_command,
    audit_verify_command;
extern const struct command store_backup_command, store_copy_command;
extern const struct command run_command, batch_command, resume_command, send_command, fork_command,
    cancel_command, wait_command, share_command, ls_command, show_command, logs_command,
    export_command, rm_command, gc_command, overlay_ls_command, overlay_diff_command,
    overlay_apply_command, overlay_build_command, overlay_pack_command, overlay_merge_command,
    init_command, check_command, ssh_command, vm_ls_command, vm_rm_command, approve_command,
    deny_command, serve_command, user_add_command, user_ls_command, user_set_command,
    user_token_command, user_rm_command;

extern const struct command search_command, memory_ls_command, memory_get_command,
    memory_put_command, memory_rm_command, memory_log_command, memory_restore_command,
    memory_erase_command, memory_proposals_command, memory_accept_command, memory_reject_command,
    skill_add_command, skill_ls_command, skill_rm_command;

int arguments_parse(struct arguments *arguments, const struct command *command, char **argv,
                    struct error *err);
/* The words from `first` on, for bash: one alone is a line for the shell; several are a program and
 * its arguments. */
char *arguments_shell_command(const struct arguments *arguments, size_t first);
void arguments_release(struct arguments *arguments);
void command_print_help(const struct command *command);

/* The last value given, or NULL. A switch's value is "". */
const char *flag_text(const struct arguments *arguments, const char *name);
/* All values; never NULL. */
const struct list *flag_list(const struct arguments *arguments, const char *name);
/* Leaves *number as it is if the flag is absent. It must be above 0, and at most `most`. */
int flag_number(const struct arguments *arguments, const char *name, bool whole, double max,
                double *number, struct error *err);
/* The flag, else the environment's variable, else NULL. */
const char *flag_or_variable(const struct arguments *arguments, const char *name,
                             const char *variable);
bool wants_json(const struct arguments *arguments);

int exit_code_of_status(const char *status);
int exit_code_of_error(const struct error *err);
/* To stdout; the JSON on one line. */
void print_json(const cJSON *value);
/* Each of these two releases the text. The first shows invisible characters as escapes; control
 * characters are the caller's to escape, since it may have added colours. */
void print_buf(struct buf *text);
void print_exactly(struct buf *text);
/* As fprintf, with control and invisible characters shown as escapes. */
PRINTF(2) void print_text(FILE *to, const char *format, ...);
/* To stderr, as "reins: cause" with the remedy below it. */
void print_error(const struct error *err);
