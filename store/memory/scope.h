/* Computes scopes: the names that tell projects apart for memory and `recall`. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"
#include "config/job_spec.h"

/* A repository's scope is its origin as HOST/PATH, or else its path on this machine, so that its
 * worktrees, subfolders and clones count as one project. Any other folder is its own project.
 * Blocks. */
char *scope_of_project(const struct job_spec *spec, const atomic_bool *cancelled);
/* Returns the scope that schema_2.sql gave to the memories of a job with this spec. */
char *scope_before_upgrade(const struct job_spec *spec);
/* Returns the "scope" in a job's base event. Each line of a batch gets a separate scope. */
char *scope_of_job(const struct job_spec *spec, const cJSON *base, const char *key);
