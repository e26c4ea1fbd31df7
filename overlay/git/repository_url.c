/* Parses git's URLs, including the scp-like form USER@HOST:PATH, and passes credentials to git. */
#include "base/path.h"
#include "base/plain_http.h"
#include "overlay/git/repository.h"
#include "overlay/git/run.h"

#define AUTHORITY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~:@"

static bool is_path(const char *url)
{
    return url[strcspn(url, ":/")] != ':';
}

bool repository_is_local(const char *url)
{
    return is_path(url) || starts_with(url, "file:");
}

/* Returns where "user@host:port" starts in the URL, and sets *size to its length. */
static const char *find_authority(const char *url, size_t *size)
{
    const char *colon = url + strcspn(url, ":/");
    bool has_scheme = starts_with(colon, "://");
    const char *start = has_scheme ? colon + 3 : url;
    *size = 0;
    if (!is_path(url))
        *size = strcspn(start, has_scheme ? "/" : ":");
    return start;
}

static const char *find_host_and_port(const char *url, size_t *size)
{
    const char *start = find_authority(url, size), *at = memrchr(start, '@', *size);
    if (!at)
        return start;
    *size -= (size_t)(at + 1 - start);
    return at + 1;
}

char *repository_url(const char *given, const char *folder)
{
    if (!is_path(given))
        return xstrdup(given);
    const char *slash = strchr(given, '/');
    if (!strchr("./~", *given) && slash && slash[1] && !strchr(slash + 1, '/'))
        return xformat("https://github.com/%s", given);
    return path_absolute(folder, given);
}

char *repository_relative_url(const char *parent, const char *url)
{
    size_t size;
    const char *path = find_authority(parent, &size);
    path += size;
    path += *path == ':';
    const char *end = path + strlen(path);
    while (end > path && end[-1] == '/')
        end--;
    for (; starts_with(url, "./") || starts_with(url, "../"); url = strchr(url, '/') + 1) {
        if (starts_with(url, "./"))
            continue;
        if (end == path)
            return NULL;
        const char *slash = memrchr(path, '/', (size_t)(end - path));
        end = slash ? slash : path;
    }
    bool follows_colon = end > parent && end[-1] == ':' && *end != '/';
    return xformat("%.*s%s%s", (int)(end - parent), parent, follows_colon ? "" : "/", url);
}

char *repository_without_credentials(const char *url)
{
    size_t size;
    if (!starts_with(url, "http://") && !starts_with(url, "https://"))
        return xstrdup(url);
    return xformat("%.*s://%s", (int)strcspn(url, ":"), url, find_host_and_port(url, &size));
}

char *repository_host(const char *url)
{
    size_t size;
    const char *host = find_host_and_port(url, &size);
    return xmemdup(host, MIN(size, strcspn(host, ":")));
}

bool repository_shares_host(const char *url, const char *other)
{
    size_t size, other_size;
    const char *host = find_host_and_port(url, &size);
    const char *other_host = find_host_and_port(other, &other_size);
    return size && size <= other_size && memcmp(host, other_host, size) == 0 &&
           (size == other_size || other_host[size] == ':');
}

bool repository_is_plain_url(const char *url)
{
    static const char *const schemes[] = {"https://", "http://", "ssh://", "git://"};
    size_t size;
    const char *start = find_authority(url, &size);
    bool is_known = start == url && !starts_with(url + size, "::") && !strstr(url, "://");
    for (size_t i = 0; i < COUNT(schemes); i++)
        is_known |= starts_with(url, schemes[i]);
    /* git and ssh disagree about a second "@", and treat "@[" anywhere as the start of a host. */
    return is_known && size && *start != '-' && strspn(start, AUTHORITY_CHARACTERS) >= size &&
           memchr(start, '@', size) == memrchr(start, '@', size) && !strstr(url, "@[") &&
           !strpbrk(url, "\r\n");
}

char *repository_folder(const char *cache, const char *url)
{
    char *plain = repository_without_credentials(url);
    struct hash hash = hash_of(plain, strlen(plain));
    free(plain);
    return xformat("%s/%.24s.git", cache, hash_hex(&hash).text);
}

char *repository_ssh_variable(const char *key)
{
    struct buf text = {0};
    buf_puts(&text, "GIT_SSH_COMMAND=ssh -o BatchMode=yes -o IdentitiesOnly=yes -i ");
    buf_shell_word(&text, key);
    return buf_detach(&text);
}

/* The token goes in the environment, because other users can read a command's arguments. It is
 * given through a credential helper, which git asks only for this host; an extra HTTP header would
 * follow redirects. The first, empty helper keeps the user's own helpers from storing the token. */
void repository_add_credentials(struct list *env, const char *url, const char *token,
                                const char *ssh_key)
{
    size_t size;
    const char *host = find_host_and_port(url, &size);
    if (token) {
        for (int i = 0; i < 2; i++)
            list_take(env, xformat("GIT_CONFIG_KEY_%d=credential.%.*s://%.*s.helper", i,
                                   (int)strcspn(url, ":"), url, (int)size, host));
        list_add_all(env, "GIT_CONFIG_COUNT=2", "GIT_CONFIG_VALUE_0=", GIT_TOKEN_HELPER, NULL);
        list_take(env, xformat(GIT_TOKEN_VARIABLE "=%s", token));
    }
    /* Bypass any proxy, which would see credentials that are meant to stay on this machine. */
    if (plain_http_is_local(url))
        list_add(env, "no_proxy=localhost,127.0.0.0/8,0.0.0.0,::1");
    if (ssh_key)
        list_take(env, repository_ssh_variable(ssh_key));
}
