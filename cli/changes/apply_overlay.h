/* Applies an overlay for a command, with its receipts, its handling of signals and its report. */
#pragma once
#include "actors/publish/delivery_checks.h"
#include "cli/command.h"
#include "overlay/apply.h"

struct context;

struct applying {
    const struct arguments *arguments;
    const struct overlay *overlay;
    struct memory_blobs *pool;
    const char *folder;            /* a real path */
    const char *job_id, *job_name; /* NULL for a bare zip; the name is for hints */
    const struct pathspec *paths;  /* or NULL */
    bool has_earlier_work; /* the job's base holds work of its own, which the overlay lacks */
};

/* From now on SIGINT, SIGTERM and SIGHUP leave the folder all old or all new, and say which. */
void applying_catch_signals(void);
/* From now on those signals only set the flag that is returned. */
const atomic_bool *applying_defer_signals(void);
/* Reads the secrets that the delivery checks look for. `config` is the file to use if the user has
 * named none, or NULL. */
void applying_learn_secrets(struct context *context, const char *config);
/* Runs the delivery checks, and reports a refusal as wrong usage. */
int applying_check(const struct delivery *delivery, struct error *err);
/* Confines this process to the folder and its receipts, with no programs. `zip` may be NULL. */
int applying_confine(const struct arguments *arguments, const char *zip, const char *folder,
                     struct error *err);
/* Obeys --check, --preview, --reverse, --markers and --again. Prints the result, and returns the
 * exit code or -1. */
int applying_run(const struct applying *applying, struct error *err);
/* For --apply after a job: reports on stderr, and leaves signals as they were. Returns the exit
 * code, with `err` filled unless that is 0. */
int applying_after_job(const struct applying *applying, struct error *err);
