#include "config/issue_hooks.h"

bool hook_follows_issues(const cJSON *hook)
{
    return streq(json_string(hook, "kind", NULL), "issues");
}

static void add_project(struct hook_repos *repos, const cJSON *project)
{
    const cJSON *part;
    if (json_get(project, "repo"))
        *PUSH(repos->items, repos->count) =
            (struct hook_repo){project->string, "", json_string(project, "repo", "")};
    cJSON_ArrayForEach(part, json_get(project, "repos"))
        *PUSH(repos->items, repos->count) =
            (struct hook_repo){project->string, part->string, json_string(part, "repo", "")};
}

struct hook_repos hook_list_repos(const struct config *config, const cJSON *hook)
{
    struct hook_repos repos = {0};
    const cJSON *names = json_get(hook, "projects"), *item;
    cJSON_ArrayForEach(item, names)
        add_project(&repos, config_entry(config, "projects", item->valuestring));
    if (!names)
        cJSON_ArrayForEach(item, json_get(config->root, "projects"))
            add_project(&repos, item);
    return repos;
}
