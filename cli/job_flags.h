/* Turns the flags and words that describe a job into parameters for the service. */
#pragma once
#include "cli/command.h"

#define EFFORT_FLAG                                                                                \
    {                                                                                              \
        "--effort", "LEVEL",                                                                       \
            "how much the model thinks: off, minimal, low, medium, high, xhigh or max"             \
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
/* Creates a folder for results, checks that it is writable, and returns its real path. */
char *job_flags_make_out(const char *given, struct error *err);
