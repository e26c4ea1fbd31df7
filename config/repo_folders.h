/* The folders in which a job with several repositories has them. */
#pragma once
#include "base/json.h"

#define MAX_REPOS 50

/* `repos` has a key for each folder, which is relative to the workspace. None may hold another. */
int repo_folders_check(const cJSON *repos, struct error *err);
