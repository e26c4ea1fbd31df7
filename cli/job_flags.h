/* Turns the flags and words that describe a job into parameters for the service. */
#pragma once
#include "cli/command.h"

#define EFFORT_FLAG                                                                                \
    {                                                                                              \
        "--effort", "LEVEL",                                                                       \
            "how much the model thinks: off, minimal, low, medium, high, xhigh or max"             \
    }

/* The flags that every command has which starts single jobs. */
#define NEW_JOB_FLAGS                                                                              \
    {"--include", "GLOB", "give the job these ignored or withheld files; may be repeated"},        \
        {"--agent", "NAME", "an agent from the config"},                                           \
        {"--model", "NAME",                                                                        \
         "a model from the config; if that has none, the vendor's name for one"},                  \
        EFFORT_FLAG, {"--usd", "N", "the most that the job may cost (default: 20)"},               \
        {"--vm", "NAME", "a VM from the config, or local"},                                        \
        {"--mount", "DIR", "show a folder in the local box, read-only; may be repeated"},          \
        {"--allow", "HOST", "let the VM reach this host; may be repeated"},                        \
        {"--setup", "CMD", "run this on each new VM first"},                                       \
    {                                                                                              \
        "--check", "CMD", "this must pass on a clean copy before the job is done"                  \
    }

/* Returns a task or a message from a word, or from stdin if the word is "-". */
char *job_flags_read_text(const char *word, const char *what, struct error *err);
/* Returns --id, or a new id. */
char *job_flags_id(const struct arguments *arguments, struct error *err);
int job_flags_add_usd(cJSON *params, const struct arguments *arguments, struct error *err);
/* Adds --effort and the user's own instructions. */
int job_flags_add_preferences(cJSON *params, const struct arguments *arguments, struct error *err);
/* Adds --agent, --model, --vm, --setup and --check where `params` has no value yet, and --mount and
 * --allow. */
int job_flags_add_settings(cJSON *params, const struct arguments *arguments, struct error *err);
/* `mode` is "work" or "plan". */
void job_flags_add_mode(cJSON *params, const char *mode);
int job_flags_check_project(const struct arguments *arguments, struct error *err);
/* Adds all that the flags of `run` say about a new job, except its id. */
int job_flags_add_new_job(cJSON *params, const struct arguments *arguments, struct error *err);
/* Creates a folder for results, checks that it is writable, and returns its real path. */
char *job_flags_make_out(const char *given, struct error *err);
