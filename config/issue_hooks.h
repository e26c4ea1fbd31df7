/* The entries of "hooks" whose kind is "issues", and the repositories that they follow. */
#pragma once
#include "config/config.h"

bool hook_follows_issues(const cJSON *hook);

/* It points into the config. */
struct hook_repo {
    const char *project;
    const char *folder; /* in the workspace, or "" if the repository is the whole project */
    const char *repo;   /* as the config gives it */
};

struct hook_repos {
    struct hook_repo *items; /* the caller frees it */
    size_t count;
};

/* Lists the repositories of the hook's "projects", or else of all projects, in their order. */
struct hook_repos hook_list_repos(const struct config *config, const cJSON *hook);
