/* Chooses a repository's forge, and holds what is the same on all of them. */
#include <curl/curl.h>

#include "actors/forge/internal.h"
#include "base/plain_http.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "config/secret_cache.h"
#include "overlay/git/repository.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* GitHub is last, because Gitea's webhooks have GitHub's headers as well as their own. */
static const struct forge_kind *const kinds[] = {&forge_gitea, &forge_gitlab, &forge_github};

static const struct {
    const char *host, *kind, *api;
} public_hosts[] = {
    {"github.com", "github", "https://api.github.com"},
    {"gitlab.com", "gitlab", "https://gitlab.com/api/v4"},
    {"codeberg.org", "gitea", "https://codeberg.org/api/v1"},
    {"gitea.com", "gitea", "https://gitea.com/api/v1"},
};

const struct forge_kind *forge_kind_of_delivery(const struct map *headers)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (map_get(headers, kinds[i]->event_header))
            return kinds[i];
    return &forge_github;
}

static const char *path_of(const char *url)
{
    const char *scheme = strstr(url, "://");
    const char *path = scheme ? strchr(scheme + 3, '/') : strchr(url, ':');
    return path ? path + 1 : url + strlen(url);
}

static bool is_http(const char *url)
{
    return starts_with(url, "http://") || starts_with(url, "https://");
}

static char *default_api(const struct forge *forge, const char *url)
{
    if (!is_http(url))
        return xformat("https://%s%s", forge->host, forge->kind->api_path);
    char *plain = repository_without_credentials(url);
    char *api = xformat("%.*s%s", (int)(path_of(plain) - 1 - plain), plain, forge->kind->api_path);
    free(plain);
    return api;
}

/* Leaves `api` NULL for an unknown host that has neither "forge" nor "api". */
static void choose_kind(struct forge *forge, const char *url)
{
    const char *name = json_string(forge->settings, "forge", NULL);
    const char *api = json_string(forge->settings, "api", NULL);
    for (size_t i = 0; i < COUNT(public_hosts); i++)
        if (streq(forge->host, public_hosts[i].host)) {
            name = or_default(name, public_hosts[i].kind);
            api = or_default(api, public_hosts[i].api);
        }
    forge->kind = &forge_github;
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(kinds[i]->name, name))
            forge->kind = kinds[i];
    if (api)
        forge->api = xmemdup(api, strlen(api) - ends_with(api, "/"));
    else if (name)
        forge->api = default_api(forge, url);
}

/* A server that lives in a folder of its host has that folder before both its API and its
 * repositories. */
static const char *without_root(const struct forge *forge, const char *url)
{
    const char *path = path_of(url), *root = path_of(or_empty(forge->api));
    if (!is_http(url) || !ends_with(root, forge->kind->api_path))
        return path;
    size_t size = strlen(root) - strlen(forge->kind->api_path) + 1;
    return strncmp(path, root, size) == 0 ? path + size : path;
}

static bool is_valid_name(const char *part)
{
    return !part[strspn(part, NAME_CHARACTERS)] && part[strspn(part, ".")];
}

static char *read_repo(const struct forge *forge, const char *url)
{
    struct list parts = {0};
    struct buf name = {0};
    list_split(&parts, without_root(forge, url), '/');
    bool is_valid = parts.count == 2 || (parts.count > 2 && forge->kind->has_subgroups);
    for (size_t i = 0; i < parts.count; i++) {
        char *part = parts.items[i];
        if (i + 1 == parts.count && ends_with(part, ".git"))
            part[strlen(part) - strlen(".git")] = '\0';
        is_valid &= is_valid_name(part);
        buf_printf(&name, "%s%s", i ? "/" : "", part);
    }
    list_release(&parts);
    if (is_valid && !strstr(url, "::"))
        return buf_detach(&name);
    buf_release(&name);
    return NULL;
}

int forge_locate(struct forge *forge, const struct config *config, const char *url,
                 struct error *err)
{
    *forge = (struct forge){.host = repository_host(url)};
    forge->settings = config_entry(config, "git", forge->host);
    choose_kind(forge, url);
    forge->repo = read_repo(forge, url);
    if (!forge->repo)
        return error_set(err, ERR_CONFLICT, "It must end in HOST/OWNER/REPOSITORY.",
                         "the project's remote is not a repository on a %s host",
                         forge->kind->title);
    if (!forge->api || !forge->settings)
        return error_set(err, ERR_CONFLICT,
                         "Under \"git\", give the host a \"token\", and its \"forge\" or "
                         "\"api\".",
                         "the config lacks the settings to open a pull request on %.200s",
                         forge->host);
    if (plain_http_is_remote(url) || plain_http_is_remote(forge->api))
        return error_set(err, ERR_CONFLICT, "Use https, or ssh for the remote.",
                         "the project's remote or its \"api\" would get the token unencrypted");
    return 0;
}

int forge_open(struct forge *forge, const struct config *config, const char *url,
               const char *state_folder, const atomic_bool *cancelled, struct error *err)
{
    if (forge_locate(forge, config, url, err) < 0)
        return -1;
    forge->state_folder = state_folder;
    forge->cancelled = cancelled;
    return forge->kind->open(forge, err);
}

int forge_open_with_token(struct forge *forge, struct error *err)
{
    const cJSON *source = json_get(forge->settings, "token");
    if (!source)
        return error_set(err, ERR_CONFLICT, "Under \"git\", give the host a \"token\".",
                         "the config lacks the settings to open a pull request on %.200s",
                         forge->host);
    forge->path = xformat("repos/%s", forge->repo);
    forge->token = secrets_read(source, forge->cancelled, err);
    return forge->token ? 0 : -1;
}

void forge_release(struct forge *forge)
{
    free(forge->host);
    free(forge->repo);
    free(forge->api);
    free(forge->path);
    free(forge->token);
    *forge = (struct forge){0};
}

void forge_add_git_credentials(const struct forge *forge, const char *url, struct list *env)
{
    repository_add_credentials(env, url, is_http(url) ? forge->token : NULL,
                               json_string(forge->settings, "ssh_key", NULL));
}

const cJSON *forge_find_comment(const cJSON *comments, const char *author, const char *marker)
{
    const cJSON *comment;
    cJSON_ArrayForEach(comment, comments)
        if (streq(json_string(comment, "author", ""), author) &&
            strstr(json_string(comment, "body", ""), marker))
            return comment;
    return NULL;
}

static cJSON *copy_if_failed(const cJSON *check)
{
    return streq(json_string(check, "state", ""), "failure") ? cJSON_Duplicate(check, true) : NULL;
}

cJSON *forge_failed_checks(const struct forge *forge, const char *commit, struct error *err)
{
    return forge_convert_all(forge->kind->list_checks(forge, commit, err), copy_if_failed);
}

/* Redacts before it cuts, so that no part of a secret is left. */
static void add_untrusted(struct buf *out, const char *bytes, size_t size, size_t max)
{
    struct buf clean = {0};
    text_fold(&clean, bytes, size);
    secrets_redact(clean.data, clean.size);
    text_cap(out, buf_text(&clean), clean.size, max);
    buf_end_line(out);
    buf_release(&clean);
}

int forge_describe_check(const struct forge *forge, const cJSON *check, size_t max_log,
                         struct buf *out, struct error *err)
{
    static const char *const members[] = {"name", "url", "summary"};
    struct buf log = {0};
    for (size_t i = 0; i < COUNT(members); i++) {
        const char *text = json_string(check, members[i], "");
        add_untrusted(out, text, strlen(text), 4 * KIB);
    }
    if (!json_get(check, "log"))
        return 0;
    int result = forge->kind->read_log(forge, check, &log, err);
    if (result == 0) {
        buf_putc(out, '\n');
        add_untrusted(out, buf_text(&log), log.size, max_log);
    } else if (err->kind != ERR_UNAVAILABLE && err->kind != ERR_CANCELLED) {
        buf_printf(out, "Its log cannot be read: %s\n", err->cause);
        result = 0;
    }
    buf_release(&log);
    return result;
}

char *forge_escape(const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0), *copy = xstrdup(escaped);
    curl_free(escaped);
    return copy;
}

cJSON *forge_convert(cJSON *raw, forge_converter *convert)
{
    cJSON *converted = raw ? convert(raw) : NULL;
    cJSON_Delete(raw);
    return converted;
}

cJSON *forge_convert_all(cJSON *raw, forge_converter *convert)
{
    cJSON *all = raw ? cJSON_CreateArray() : NULL, *item;
    cJSON_ArrayForEach(item, raw) {
        cJSON *converted = convert(item);
        if (converted)
            cJSON_AddItemToArray(all, converted);
    }
    cJSON_Delete(raw);
    return all;
}

cJSON *forge_join(cJSON *first, cJSON *second)
{
    while (first && second && second->child)
        cJSON_AddItemToArray(first, cJSON_DetachItemViaPointer(second, second->child));
    cJSON *joined = second ? first : NULL;
    cJSON_Delete(second ? second : first);
    return joined;
}

int forge_discard(cJSON *reply)
{
    int result = reply ? 0 : -1;
    cJSON_Delete(reply);
    return result;
}

const cJSON *forge_field(const cJSON *raw, const char *path)
{
    struct list steps = {0};
    list_split(&steps, path, '.');
    for (size_t i = 0; i < steps.count; i++)
        raw = json_get(raw, steps.items[i]);
    list_release(&steps);
    return raw;
}

const char *forge_text(const cJSON *raw, const char *path)
{
    return cJSON_GetStringValue(forge_field(raw, path));
}

void forge_copy_text(cJSON *to, const char *key, const cJSON *raw, const char *path)
{
    json_set_string(to, key, or_empty(forge_text(raw, path)));
}

void forge_copy_number(cJSON *to, const char *key, const cJSON *raw, const char *path)
{
    const cJSON *value = forge_field(raw, path);
    json_set_number(to, key, value && cJSON_IsNumber(value) ? value->valuedouble : 0);
}

void forge_copy_time(cJSON *to, const char *key, const cJSON *raw, const char *path)
{
    double time;
    json_set_number(to, key, timestamp_parse(or_empty(forge_text(raw, path)), &time) ? time : 0);
}

static int compare_ids(const void *a, const void *b)
{
    int64_t first = json_count(*(cJSON *const *)a, "id", 0);
    int64_t second = json_count(*(cJSON *const *)b, "id", 0);
    return (first > second) - (first < second);
}

cJSON *forge_sort_by_id(cJSON *items)
{
    cJSON **sorted = NULL;
    size_t count = 0;
    while (items && items->child)
        *PUSH(sorted, count) = cJSON_DetachItemViaPointer(items, items->child);
    if (count)
        qsort(sorted, count, sizeof(cJSON *), compare_ids);
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(items, sorted[i]);
    free(sorted);
    return items;
}
