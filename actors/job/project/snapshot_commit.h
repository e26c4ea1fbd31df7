/* Takes a job's base from a repository, with the credentials of the config's "git" section. */
#pragma once
#include "actors/job/project/snapshot_project.h"

/* Blocks. Fills work->snapshot. */
int base_take_commit(struct base_work *work, const struct snapshot_request *request,
                     struct error *err);
