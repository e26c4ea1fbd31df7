/* A command is one struct, with its help, its flags and its function, and one row in
 * commands/table.h. commands/ls.c is a small example. This header also has what every command uses:
 * its arguments and its output. */
#pragma once
#include <stdio.h>

#include "base/json.h"
#include "base/map.h"
#include "cli/commands/table.h"
#include "store/job_status.h"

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
    /* The value's name in the help. It is NULL for a switch, and in brackets if it is optional. */
    const char *value;
    const char *help;
};

/* One invocation of a command. */
struct arguments {
    const struct command *command;
    struct list words;     /* the positional arguments */
    size_t before_dashes;  /* how many of the words came before "--" */
    struct map flags;      /* a flag's name to the struct list of its values */
    struct client *client; /* set if the command uses the service; see cli/client/client.h */
};

enum command_scope {
    WORKS_ON_STATE_FOLDER, /* it ignores REINS_SERVER, and refuses --server */
    WORKS_ON_FILES,        /* it needs no jobs, so --server does no harm */
    USES_SERVICE,          /* it works the same in this process and through a server */
    ADMINISTERS,           /* the same, but a store here that has users beats REINS_SERVER */
};

struct command {
    const char *name;         /* such as "ls" or "vm ls" */
    const char *words;        /* its positional arguments in the help, such as "JOB"; may be NULL */
    const char *summary;      /* one line for the help, with no full stop */
    size_t min, max;          /* how many positional arguments it takes */
    const struct flag *flags; /* ends with a zeroed one; may be NULL */
    /* Returns an exit code, or -1 with `err` filled. */
    int (*run)(const struct arguments *arguments, struct error *err);
    enum command_scope scope;
};

#define DECLARE_COMMAND(name) extern const struct command name##_command;
COMMANDS(DECLARE_COMMAND)

/* arguments.c */
int arguments_parse(struct arguments *arguments, const struct command *command, char **argv,
                    struct error *err);
/* Returns NULL if there are not that many words. */
const char *arguments_word(const struct arguments *arguments, size_t index);
/* Returns the words from `first` on as a script for bash. A single word is taken as a script, and
 * several as a program with its arguments. */
char *arguments_shell_command(const struct arguments *arguments, size_t first);
void arguments_release(struct arguments *arguments);
bool command_uses_service(const struct command *command);
void command_print_help(const struct command *command);

/* Returns the last value given, or NULL. A switch's value is "". */
const char *flag_text(const struct arguments *arguments, const char *name);
/* Whether the word after this flag is its value. */
bool flag_takes_value(const struct command *command, const char *name);
/* Returns all values. It never returns NULL. */
const struct list *flag_list(const struct arguments *arguments, const char *name);
/* The value must be above 0 and at most `max`. Leaves *number as it is if the flag is absent. */
int flag_number(const struct arguments *arguments, const char *name, bool whole, double max,
                double *number, struct error *err);
/* Returns the flag's value, else the environment variable's, else NULL. */
const char *flag_or_variable(const struct arguments *arguments, const char *name,
                             const char *variable);
/* If a flag such as --agent is given, sets the member "agent" of `params` to its value. */
void flag_to_param(const struct arguments *arguments, const char *name, cJSON *params);
bool wants_json(const struct arguments *arguments);

/* ui/output.c */
int exit_code_of_status(enum job_status status);
int exit_code_of_error(const struct error *err);

/* Prints on one line to stdout. */
void print_json(const cJSON *value);
/* These two print to stdout and release the text. The first shows invisible characters as escapes.
 * Control characters are the caller's to escape, because it may have added colours. */
void print_buf(struct buf *text);
void print_exactly(struct buf *text);
/* Like fprintf, with control and invisible characters shown as escapes. */
PRINTF(2) void print_text(FILE *to, const char *format, ...);
/* Prints a string member of an object with such escapes, followed by `after`. */
void print_member(const cJSON *object, const char *key, const char *after);
/* Prints to stderr, as "reins: cause" with the remedy below it. */
void print_error(const struct error *err);
