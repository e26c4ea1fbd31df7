/* Finding a project's memory scope runs git, so the answer is kept until the project is walked
 * again. A walk follows any change to git's config or to the ignore rules. */
#pragma once
#include "config/job_spec.h"
#include "overlay/snapshot.h"

/* Blocks. Returns what scope_of_project does. */
char *scope_cache_find(const struct job_spec *spec, const struct snapshot_request *request,
                       const struct snapshot *snapshot);
