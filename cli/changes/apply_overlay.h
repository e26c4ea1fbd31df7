/* What every command that applies an overlay shares: the receipts, signals and the report. */
#pragma once
#include "actors/publish/delivery_checks.h"
#include "cli/command.h"
#include "overlay/apply.h"

struct session;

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
/* From now on they only set the flag that is returned. */
const atomic_bool *applying_defer_signals(void);
/* Reads the secrets of the session's config, or else of `config`, which may be NULL, for the gate.
 */
void applying_learn_secrets(struct session *session, const char *config);
/* The gate, with a refusal as an error of usage. */
int applying_check(const struct delivery *delivery, struct error *err);
/* Gives up all files but the folder and its receipts, and all programs. `zip` may be NULL. */
int applying_confine(const struct arguments *arguments, const char *zip, const char *folder,
                     struct error *err);
/* Takes --check, --reverse, --markers and --again. Prints the result, and returns the exit code or
 * -1. */
int applying_run(const struct applying *applying, struct error *err);
/* For --apply after a job: reports on stderr, and leaves signals as they were. Returns the exit
 * code, with `err` filled unless that is 0. */
int applying_after_job(const struct applying *applying, struct error *err);
