/* Makes a job's base from a commit of a repository, using the credentials in the config's "git"
 * section. */
#pragma once
#include "actors/job/project/snapshot_project.h"

/* Blocks. Fills work->snapshot. */
int snapshot_commit(struct base_work *work, const struct snapshot_request *request,
                    struct error *err);
/* The same for one entry of the spec's "repos". If that has "at", it is taken in place of "ref". */
int snapshot_commit_in_folder(const struct base_work *work, const cJSON *entry,
                              const struct snapshot_request *request, struct snapshot *snapshot,
                              struct error *err);
