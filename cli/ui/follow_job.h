/* The end of every command that stays with a job: its progress, a prompt for each call that needs
 * approval, its files, --apply, and the report. */
#pragma once
#include "cli/client/job.h"

/* Returns the exit code, or -1. */
int follow_job(struct client_job *job, enum attendance why, struct error *err);
