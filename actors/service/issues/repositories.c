#include <ctype.h>

#include "actors/service/issues/internal.h"
#include "overlay/git/repository.h"

static void release(struct repository *repository)
{
    free(repository->key);
    free(repository->url);
    forge_release(&repository->forge);
    cJSON_Delete(repository->self);
}

static char *key_of(const struct forge *forge)
{
    char *key = xformat("%s/%s", forge->host, forge->repo);
    for (char *at = key; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    return key;
}

static bool spans_hosts(const cJSON *project)
{
    struct list hosts = {0};
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(project, "repos")) {
        char *url = repository_url(json_string(part, "repo", ""), "/");
        char *host = repository_is_local(url) ? NULL : repository_host(url);
        list_add_once(&hosts, or_empty(host));
        free(host);
        free(url);
    }
    bool spans = hosts.count > 1;
    list_release(&hosts);
    return spans;
}

bool repositories_need_naming(const cJSON *hook, const cJSON *project)
{
    return !json_get(hook, "projects") && spans_hosts(project);
}

struct repositories repositories_of_hook(const struct config *config, const cJSON *hook)
{
    struct hook_repos named = hook_list_repos(config, hook);
    struct repositories all = {0};
    for (size_t i = 0; i < named.count; i++) {
        if (repositories_need_naming(hook,
                                     config_entry(config, "projects", named.items[i].project)))
            continue;
        struct error ignored; /* a project need not be on a forge */
        char *url = repository_url(named.items[i].repo, "/");
        struct repository one = {.url = repository_without_credentials(url),
                                 .project = named.items[i].project,
                                 .folder = named.items[i].folder};
        free(url);
        if (forge_locate(&one.forge, config, one.url, &ignored) < 0) {
            release(&one);
            continue;
        }
        one.key = key_of(&one.forge);
        *PUSH(all.items, all.count) = one;
    }
    free(named.items);
    return all;
}

void repositories_keep_project(struct repositories *all, const char *project, const char *key)
{
    const char *chosen = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++)
        if (streq(all->items[i].key, key) && (!chosen || streq(all->items[i].project, project)))
            chosen = all->items[i].project;
    for (size_t i = 0; i < all->count; i++) {
        if (streq(all->items[i].project, chosen))
            all->items[kept++] = all->items[i];
        else
            release(&all->items[i]);
    }
    all->count = kept;
}

struct repository *repositories_find(const struct repositories *all, const char *key)
{
    for (size_t i = 0; i < all->count; i++)
        if (streq(all->items[i].key, key))
            return &all->items[i];
    return NULL;
}

void repositories_release(struct repositories *all)
{
    for (size_t i = 0; i < all->count; i++)
        release(&all->items[i]);
    free(all->items);
    *all = (struct repositories){0};
}
