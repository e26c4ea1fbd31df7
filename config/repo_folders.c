#include "config/repo_folders.h"

#include "base/path.h"
#include "base/text.h"

#define MAX_FOLDER 255

static const char *folder_problem(const char *folder)
{
    if (strlen(folder) > MAX_FOLDER)
        return "is longer than 255 bytes";
    for (const char *at = folder; *at; at++)
        if ((uint8_t)*at < ' ' || *at == 0x7f)
            return "has a control character";
    if (starts_with(folder, ".reins"))
        return "has a name that reins reserves";
    return utf8_valid(folder, strlen(folder)) ? path_problem(folder) : "is not UTF-8";
}

static int check_folder(const cJSON *repo, struct error *err)
{
    const char *folder = repo->string, *problem = folder_problem(folder);
    if (problem)
        return error_set(err, ERR_USAGE, "Use a path inside the workspace, such as \"app\".",
                         "the folder \"%.300s\" %s", folder, problem);
    for (const cJSON *other = repo->next; other; other = other->next)
        if (path_inside(folder, other->string) || path_inside(other->string, folder))
            return error_set(err, ERR_USAGE, "Give each repository a folder of its own.",
                             "the folders \"%s\" and \"%.300s\" overlap", folder, other->string);
    return 0;
}

int repo_folders_check(const cJSON *repos, struct error *err)
{
    const cJSON *repo;
    if (!repos->child || cJSON_GetArraySize(repos) > MAX_REPOS)
        return error_set(err, ERR_USAGE, NULL, "a workspace holds 1 to %d repositories", MAX_REPOS);
    cJSON_ArrayForEach(repo, repos)
        if (check_folder(repo, err) < 0)
            return -1;
    return 0;
}
