/* The projects that are on this machine. check_forge.c has the others. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/commands/check/checker.h"
#include "overlay/git/repository.h"

static int try_folder(const char *path, struct error *err)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = folder < 0 ? -1 : access(path, X_OK);
    if (result < 0) {
        error_fill_errno(err, "cannot open %s", path);
        error_remedy(err, "Give a folder that this user can read.");
    }
    close_fd(&folder);
    return result;
}

/* A repository may also be a bundle, or be named without its ".git". Only a fetch can read those,
 * which would write to the cache. */
static int try_repository(const char *url, const char *ref, struct error *err)
{
    const char *path = starts_with(url, "file://") ? url + strlen("file://") : url;
    char *bare = xformat("%s.git", path);
    struct error why;
    int result = 0;
    if (try_folder(path, &why) == 0)
        result = repository_check_ref(path, or_default(ref, "HEAD"), err);
    else if (access(path, R_OK) < 0 && access(bare, R_OK) < 0)
        result = try_folder(path, err);
    free(bare);
    return result;
}

static void check_source(const struct checker *checker, const char *project, const cJSON *entry)
{
    const char *path = json_string(entry, "path", NULL), *repo = json_string(entry, "repo", NULL);
    const char *ref = json_string(entry, "ref", NULL);
    char *url = repo ? repository_url(repo, NULL) : NULL;
    struct error err;
    if (path)
        checker_report(checker, "project", project, path,
                       ref ? try_repository(path, ref, &err) : try_folder(path, &err), &err);
    else if (url && repository_is_local(url))
        checker_report(checker, "project", project, url, try_repository(url, ref, &err), &err);
    free(url);
}

void check_projects(const struct checker *checker)
{
    const cJSON *project, *entry;
    cJSON_ArrayForEach(project, json_get(checker->config->root, "projects")) {
        check_source(checker, project->string, project);
        cJSON_ArrayForEach(entry, json_get(project, "repos"))
            check_source(checker, project->string, entry);
    }
}
