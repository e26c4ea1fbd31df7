#include "overlay/git/libgit2.h"

#include <dlfcn.h>
#include <pthread.h>

static _Thread_local bool is_starting;

/* A libgit2 that is built with Mbed TLS parses every CA certificate of the system when it starts,
 * which takes longer than the rest of a job's export. It is never used for the network here, so
 * this takes the place of Mbed TLS's function and skips that one call. */
int mbedtls_x509_crt_parse_file(void *chain, const char *path);
int mbedtls_x509_crt_parse_file(void *chain, const char *path)
{
    if (is_starting)
        return 0;
    int (*parse)(void *, const char *) = dlsym(RTLD_NEXT, "mbedtls_x509_crt_parse_file");
    return parse ? parse(chain, path) : -1;
}

static void start(void)
{
    is_starting = true;
    git_libgit2_init();
    is_starting = false;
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
