/* `apply --branch`: commits a job's changes to a new branch, and leaves the work tree alone. */
#pragma once
#include "cli/changes/job_changes.h"

/* Commits the changes to a new branch, and prints the result. Returns the exit code, or -1. */
int branch_create(const struct arguments *arguments, struct job_changes *changes,
                  struct error *err);
