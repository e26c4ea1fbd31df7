#include "store/memory/scope.h"

#include <ctype.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/git/repository.h"
#include "overlay/git/run.h"
#include "overlay/git/worktree.h"
#include "store/job/summary.h"
#include "store/memory/memory.h"

static void drop_suffix(char *text, const char *suffix)
{
    if (ends_with(text, suffix) && strlen(text) > strlen(suffix))
        text[strlen(text) - strlen(suffix)] = '\0';
}

/* The https and ssh URLs of a repository give the same scope, without any login. The port counts
 * only for http and https, where it may be the only difference between two servers. */
static char *scope_of_url(const char *url)
{
    char *plain = repository_without_credentials(url), *host = repository_host(url);
    const char *scheme_end = strstr(plain, "://"), *rest = strchr(plain, ':') + 1;
    if (scheme_end)
        rest = scheme_end + 3 + strcspn(scheme_end + 3, starts_with(plain, "http") ? ":/" : "/");
    for (char *at = host; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    char *scope = xformat("%s%s%s", host, *rest == '/' || *rest == ':' ? "" : "/", rest);
    drop_suffix(scope, "/");
    drop_suffix(scope, ".git");
    drop_suffix(scope, "/");
    free(plain);
    free(host);
    return scope;
}

/* Reads one of git's pointer files in `folder`, and returns the real path that it names after
 * `prefix`. Returns NULL if there is no such file, which is the usual case. */
static char *follow_file(const char *folder, const char *name, const char *prefix)
{
    struct buf text = {0};
    char *file = path_join(folder, name), *real = NULL;
    if (file_read(file, LIMIT_PATH, &text, &(struct error){0}) == 0 &&
        starts_with(buf_text(&text), prefix)) {
        buf_trim(&text);
        char *named = path_absolute(folder, buf_text(&text) + strlen(prefix));
        real = realpath(named, NULL);
        free(named);
    }
    free(file);
    buf_release(&text);
    return real;
}

static char *main_work_tree(const char *top)
{
    char *git_dir = follow_file(top, ".git", "gitdir: ");
    char *common = git_dir ? follow_file(git_dir, "commondir", "") : NULL;
    free(git_dir);
    if (!common)
        return xstrdup(top);
    drop_suffix(common, "/.git");
    return common;
}

static char *scope_of_repository(const char *top, const atomic_bool *cancelled)
{
    struct git git = {.folder = top, .offline = true, .isolated = true, .cancelled = cancelled};
    struct error err = {0};
    cJSON *config = git_config_read(&git, NULL, &err);
    if (!config)
        log_failure(LOG_DEBUG, &err, "cannot read the git config of %s", top);
    const char *origin = json_string(config, "remote.origin.url", "");
    char *scope = repository_is_local(origin) ? main_work_tree(top) : scope_of_url(origin);
    cJSON_Delete(config);
    return scope;
}

static char *scope_of_folder(const char *given, const atomic_bool *cancelled)
{
    char *folder = realpath(given, NULL);
    if (!folder)
        return xstrdup(given);
    drop_suffix(folder, "/.git");
    char *project = worktree_default_project(folder), *top = worktree_find_top(project);
    char *scope = streq(project, top) ? scope_of_repository(top, cancelled) : xstrdup(project);
    free(folder);
    free(project);
    free(top);
    return scope;
}

static const char *account_of(const struct job_spec *spec)
{
    return or_default(spec->account, or_empty(spec->owner));
}

/* A client can claim any project name for an upload, so the scope includes the user's account. */
static char *scope_of_upload(const struct job_spec *spec)
{
    const char *name = json_string(spec->upload, "project", NULL);
    return xformat("%s (uploaded by %s)", name ? name : or_empty(spec->project_name),
                   account_of(spec));
}

static char *find_scope(const struct job_spec *spec, const atomic_bool *cancelled)
{
    const char *location = or_default(spec->folder, spec->repo);
    if (spec->tree)
        return scope_of_upload(spec);
    if (spec->repos && spec->project_name)
        return xformat("project %s", spec->project_name);
    if (!location)
        return xformat("agent %s", job_spec_agent(spec));
    if (!repository_is_local(location))
        return scope_of_url(location);
    return scope_of_folder(location + (starts_with(location, "file://") ? strlen("file://") : 0),
                           cancelled);
}

char *scope_of_project(const struct job_spec *spec, const atomic_bool *cancelled)
{
    struct buf text = {0};
    char *scope = find_scope(spec, cancelled);
    text_escape(&text, scope, strlen(scope));
    free(scope);
    if (text.size > MAX_SCOPE_BYTES) {
        struct hash hash = hash_of(text.data, text.size);
        buf_resize(&text, 0);
        buf_puts(&text, hash_hex(&hash).text);
    }
    return buf_detach(&text);
}

char *scope_before_upgrade(const struct job_spec *spec)
{
    const char *name = job_spec_project_label(spec);
    if (!name)
        return find_scope(spec, NULL);
    if (!spec->tree)
        return xformat("earlier: %s", name);
    return xformat("earlier: %s (uploaded by %s)", name, account_of(spec));
}

char *scope_of_job(const struct job_spec *spec, const cJSON *base, const char *key)
{
    char *project = json_get(base, "scope") ? xstrdup(json_string(base, "scope", ""))
                                            : scope_before_upgrade(spec);
    if (!spec->batch)
        return project;
    char *root = job_key_root(key), *scope = xformat("%s (job %s)", project, root);
    free(root);
    free(project);
    return scope;
}
