/* Which project a job works on, as far as memory and `recall` go. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"

/* A repository is known by its origin, as HOST/PATH, or else by its place on this machine. So its
 * worktrees, subfolders and clones are one project. Any other folder is its own. Blocks. */
char *scope_of_project(const cJSON *spec, const atomic_bool *cancelled);
/* Where schema_2.sql put the notes of a job with this spec. */
char *scope_before_upgrade(const cJSON *spec);
/* The scope of a job's memory: the "scope" of its base, or for a line of a batch one of its own. */
char *scope_of_job(const cJSON *spec, const cJSON *base, const char *key);
