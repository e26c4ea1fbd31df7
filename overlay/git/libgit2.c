#include "overlay/git/libgit2.h"

#include <pthread.h>

static void start(void)
{
    git_libgit2_init();
    /* Repositories are only read, and nothing that they name is run, so any owner will do. */
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    git_libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, (const char *[]){"worktreeconfig", "partialclone"},
                     (size_t)2);
}

void libgit_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

int libgit_error(struct error *err, const char *doing)
{
    const git_error *last = git_error_last();
    return error_set(err, ERR_FAILED, NULL, "cannot %s: %s", doing,
                     last ? last->message : "libgit2 gives no cause");
}
