/* Finds the remote that a job is published to. It depends only on the job's project and the config,
 * so a caller cannot redirect it. */
#include "actors/publish/internal.h"
#include "base/path.h"
#include "overlay/git/libgit2.h"
#include "overlay/git/repository.h"

static char *prefix_in(git_repository *repository, const char *folder)
{
    const char *workdir = git_repository_workdir(repository);
    char *top = workdir ? realpath(workdir, NULL) : NULL;
    const char *inside = top ? path_inside(folder, top) : NULL;
    free(top);
    return inside && *inside ? xformat("%s/", inside) : xstrdup("");
}

/* The origin's URL is the only thing that is read from the project's own repository. */
static int read_origin(struct publish_context *p, const char *folder, struct error *err)
{
    git_repository *repository = NULL;
    git_config *config = NULL;
    const char *url = NULL;
    libgit2_start();
    if (git_repository_open_ext(&repository, folder, 0, NULL) == 0 &&
        git_repository_config_snapshot(&config, repository) == 0 &&
        git_config_get_string(&url, config, "remote.origin.url") == 0) {
        p->url = repository_without_credentials(url);
        p->prefix = prefix_in(repository, folder);
    }
    git_config_free(config);
    git_repository_free(repository);
    if (!p->url)
        return error_set(err, ERR_CONFLICT, "Add one with `git remote add origin URL`.",
                         "the project has no remote named origin");
    return 0;
}

int remote_find(struct publish_context *p, struct error *err)
{
    const char *location = or_default(p->state.spec.folder, or_empty(p->state.spec.repo));
    if (*location != '/') {
        p->url = xstrdup(location);
        p->prefix = xstrdup("");
    } else if (read_origin(p, location, err) < 0) {
        return -1;
    }
    int result = forge_open(&p->forge, p->request->config, p->url, p->request->store->folder,
                            p->cancelled, err);
    forge_add_git_credentials(&p->forge, p->url, &p->env);
    char *cache = path_join(p->request->store->folder, "clones");
    p->clone = repository_folder(cache, p->url);
    free(cache);
    p->git = (struct git){.folder = p->clone,
                          .env = &p->env,
                          .personal = p->state.spec.personal,
                          .cancelled = p->cancelled};
    /* A stalled transfer must time out, because it keeps the clone locked and new jobs need
     * that. */
    list_add_all(&p->env, "GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120", NULL);
    return result;
}
