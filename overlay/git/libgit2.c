#include "overlay/git/libgit2.h"

#include <pthread.h>

static void start(void)
{
    git_libgit2_init();
    /* The check of a repository's owner protects against programs that its config names. reins runs
     * none of those. */
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    git_libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, (const char *[]){"worktreeconfig", "partialclone"},
                     (size_t)2);
}

void libgit2_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

int libgit2_error(struct error *err, const char *doing)
{
    const git_error *last = git_error_last();
    return error_set(err, ERR_FAILED, NULL, "cannot %s: %s", doing,
                     last ? last->message : "unknown libgit2 error");
}
