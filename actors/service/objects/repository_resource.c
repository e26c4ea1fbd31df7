/* A git repository as a session's resource. Its token is a secret of the session, under the
 * resource's id. The job clones it when it first runs; see actors/job/project/user_repository.h. */
#include "actors/job/project/user_repository.h"
#include "actors/service/objects/resources.h"
#include "base/path.h"
#include "base/plain_http.h"
#include "config/definition.h"
#include "config/repo_folders.h"
#include "overlay/git/run.h"
#include "store/stored_secret.h"
#include "vm/box/box_layout.h"

#define MAX_TOKEN_BYTES 4096

static char *default_mount_path(const char *url)
{
    char *whole = xmemdup(url, strlen(url) - ends_with(url, "/"));
    const char *name = path_name(whole);
    size_t size = strlen(name) - (ends_with(name, ".git") ? strlen(".git") : 0);
    char *path = xformat(BOX_WORKSPACE "/%.*s", (int)size, name);
    free(whole);
    return path;
}

static int set_mount_path(cJSON *resource, const cJSON *given, struct error *err)
{
    char *usual = default_mount_path(json_string(given, "url", ""));
    const char *asked = json_string(given, "mount_path", usual);
    char *path = path_tidy(asked);
    int result = 0;
    json_set_string(resource, "mount_path", path);
    if (!path_inside(path, BOX_WORKSPACE))
        result = error_set(err, ERR_USAGE, "Give a path such as " BOX_WORKSPACE "/app.",
                           "mount_path: a repository outside " BOX_WORKSPACE
                           ", as at \"%.200s\", is not supported",
                           asked);
    free(path);
    free(usual);
    return result;
}

/* These are git's rules, so no name can be read as a revision or an option. */
static bool is_branch_name(const char *name)
{
    static const char *const forbidden[] = {"..", "@{", "//", "/.", ".lock/"};
    bool is_valid = !strchr("-./", *name) && !strpbrk(name, "~^:?*[\\\x7f") &&
                    !strchr("./", name[strlen(name) - 1]) && !ends_with(name, ".lock");
    for (size_t i = 0; i < COUNT(forbidden); i++)
        is_valid &= !strstr(name, forbidden[i]);
    for (const char *at = name; *at; at++)
        is_valid &= (uint8_t)*at > ' ';
    return is_valid;
}

/* Returns NULL for the default branch. */
static char *ref_of(const cJSON *resource)
{
    const cJSON *checkout = json_get(resource, "checkout");
    if (json_get(checkout, "name"))
        return xformat("refs/heads/%s", json_string(checkout, "name", ""));
    return checkout ? path_fold_case(xstrdup(json_string(checkout, "sha", ""))) : NULL;
}

static int check_checkout(const cJSON *resource, struct error *err)
{
    const char *name = json_string(json_get(resource, "checkout"), "name", NULL);
    if (name && !is_branch_name(name))
        return error_set(err, ERR_USAGE, NULL, "checkout.name: \"%.200s\" cannot name a branch",
                         name);
    char *ref = ref_of(resource);
    bool is_valid = name || !ref || git_is_object_id(ref);
    free(ref);
    if (!is_valid)
        return error_set(err, ERR_USAGE, "Give all of its hexadecimal digits.",
                         "checkout.sha: that is not the full id of a commit");
    return 0;
}

/* The error never quotes the token. A line break in it would end the header that carries it. */
static int set_token(const struct service_call *call, struct object_change *change,
                     const cJSON *given, cJSON *resource, struct error *err)
{
    const char *token = json_string(given, "authorization_token", "");
    bool is_valid = strlen(token) <= MAX_TOKEN_BYTES;
    if (!*token)
        return 0;
    for (const char *at = token; *at; at++)
        is_valid &= *at > ' ' && *at <= '~';
    if (!is_valid)
        return error_set(err, ERR_USAGE, "Check it for a line break at its end.",
                         "authorization_token: a token has at most %d visible ASCII characters",
                         MAX_TOKEN_BYTES);
    if (plain_http_is_remote(json_string(resource, "url", "")))
        return error_set(err, ERR_USAGE, "Use an https URL.",
                         "authorization_token: it would cross the network unencrypted");
    json_set_string(resource, "_token_in", change->object.id);
    return stored_secret_set(call->store, &change->object, json_string(resource, "id", ""), token,
                             err);
}

/* Only a new resource is checked, so that a change of the config does not lock a session. */
static int check_against_config(const struct service_call *call, const char *url, struct error *err)
{
    struct agent_config agent;
    struct job_spec borrowed = {.owner = call->caller.user,
                                .agent =
                                    (char *)definition_base_agent(call->config, call->caller.user)};
    if (agent_config_resolve(&agent, call->config, &borrowed, err) < 0)
        return -1;
    cJSON *rules = user_repository_rules(call->config, &agent);
    int result = user_repository_check_url(call->config, rules, url, err);
    if (result < 0)
        error_context(err, "url");
    else if (json_get(agent_config_vm(&agent, agent.vm_name), "workdir"))
        result = error_set(err, ERR_USAGE, "The operator must choose a VM without one.",
                           "repositories are not supported on this server's VM \"%s\", which has "
                           "a \"workdir\"",
                           agent.vm_name);
    cJSON_Delete(rules);
    agent_config_release(&agent);
    return result;
}

static int prepare(const struct service_call *call, struct object_change *change,
                   const cJSON *given, cJSON *resource, struct error *err)
{
    object_copy_given(resource, given, "url");
    object_copy_given(resource, given, "checkout");
    if (check_against_config(call, json_string(given, "url", ""), err) < 0 ||
        set_mount_path(resource, given, err) < 0 || check_checkout(resource, err) < 0)
        return -1;
    return set_token(call, change, given, resource, err);
}

static void define_one(const cJSON *resource, cJSON *entry)
{
    char *ref = ref_of(resource);
    char *variable = xformat("REINS_REPOSITORY_%lld", (long long)json_count(resource, "_place", 0));
    json_set_string(entry, "repo", json_string(resource, "url", ""));
    json_set_string(entry, "variable", variable);
    if (ref)
        json_set_string(entry, "ref", ref);
    if (json_get(resource, "_token_in")) {
        cJSON *token = json_set(entry, "token", cJSON_CreateObject());
        json_set_string(token, "type", session_kind.type);
        json_set_string(token, "id", json_string(resource, "_token_in", ""));
        json_set_string(token, "secret", json_string(resource, "id", ""));
    }
    free(variable);
    free(ref);
}

static int define(const struct service_call *call, const cJSON *resources, cJSON *definition,
                  struct error *err)
{
    (void)call;
    const cJSON *resource;
    cJSON *repos = json_set(definition, "repos", cJSON_CreateObject());
    cJSON_ArrayForEach(resource, resources) {
        const char *folder = path_inside(json_string(resource, "mount_path", ""), BOX_WORKSPACE);
        define_one(resource, cJSON_AddObjectToObject(repos, folder));
    }
    bool is_whole_workspace = json_get(repos, "");
    if (is_whole_workspace && repos->child->next)
        return error_set(err, ERR_USAGE, "Give each repository a folder of its own.",
                         "mount_path: a repository at " BOX_WORKSPACE " must be the only one");
    if (is_whole_workspace || repo_folders_check(repos, err) == 0)
        return 0;
    error_context(err, "mount_path");
    return -1;
}

const struct resource_kind repository_resource = {.type = "github_repository",
                                                  .max_count = MAX_REPOS,
                                                  .has_id = true,
                                                  .prepare = prepare,
                                                  .update = set_token,
                                                  .define = define};
