#include "actors/service/job_spec.h"

#include "actors/job/prompt/instructions.h"
#include "actors/service/internal.h"
#include "base/path.h"
#include "config/resolved_agent.h"
#include "overlay/git/worktree.h"
#include "store/job/follow_up.h"
#include "store/job/spec.h"
#include "store/permissions.h"

#define MAX_REF 1000

static void copy_field(cJSON *spec, const char *to, const cJSON *params, const char *from)
{
    if (json_get(params, from))
        json_set(spec, to, cJSON_Duplicate(json_get(params, from), true));
}

/* The project is the repository that `folder` lies in, and the job starts in `folder`. */
static int set_enclosing_project(cJSON *spec, const char *folder, struct error *err)
{
    if (spec_set_folder(spec, folder, NULL, err) < 0)
        return -1;
    const char *here = json_string(spec, "project", "");
    char *project = worktree_default_project(here);
    if (!streq(project, here))
        json_set_string(spec, "start", path_inside(here, project));
    json_set_string(spec, "project", project);
    free(project);
    return 0;
}

int job_spec_check_home(const cJSON *spec, const cJSON *params, struct error *err)
{
    if (json_get(params, "folder") || json_get(params, "after"))
        return 0;
    return spec_refuse_home(spec, err);
}

/* A pattern with a slash is a path from where the user is. Returns it as one from the project. */
static char *include_from_project(const char *pattern, const char *project, const char *start)
{
    const char *inside = *pattern == '/' ? path_inside(pattern, project) : NULL;
    if (inside)
        return xformat("/%s", inside);
    if (!*start || *pattern == '/' || !memchr(pattern, '/', strlen(pattern) - 1))
        return xstrdup(pattern);
    char *folder = xstrdup(start);
    if (starts_with(pattern, "./"))
        pattern += strlen("./");
    for (; starts_with(pattern, "../"); pattern += strlen("../")) {
        char *above = path_parent(folder);
        free(folder);
        folder = above;
    }
    char *path = xformat("%s%s/%s", *folder ? "/" : "", folder, pattern);
    free(folder);
    return path;
}

static int refuse_include(struct error *err)
{
    return error_set(err, ERR_USAGE, "Run in the folder that has them, or name it with -C.",
                     "--include takes ignored files from a folder on this machine");
}

int job_spec_add_include(cJSON *spec, const struct list *given, struct error *err)
{
    const char *project = json_string(spec, "project", NULL);
    struct list patterns = {0};
    if (!given->count)
        return 0;
    if (!project)
        return refuse_include(err);
    json_strings(json_get(spec, "include"), &patterns);
    for (size_t i = 0; i < given->count; i++)
        list_take(&patterns,
                  include_from_project(given->items[i], project, json_string(spec, "start", "")));
    json_set_strings(spec, "include", &patterns);
    list_release(&patterns);
    return 0;
}

static int add_include(cJSON *spec, const cJSON *params, struct error *err)
{
    struct list given = {0};
    if (json_get(params, "include") && json_get(params, "after"))
        return refuse_include(err);
    json_strings(json_get(params, "include"), &given);
    int result = job_spec_add_include(spec, &given, err);
    list_release(&given);
    return result;
}

static int set_folder_or_repository(cJSON *spec, const cJSON *params, bool needs_project,
                                    char **clone_url, struct error *err)
{
    const char *folder = json_string(params, "folder", NULL);
    const char *repo = json_string(params, "repo", NULL);
    const char *fallback = json_string(params, "default_folder", NULL);
    if (repo) {
        spec_set_repository(spec, repo, json_string(params, "relative_to", NULL), clone_url);
        return 0;
    }
    if (folder)
        return spec_set_folder(spec, folder, NULL, err);
    if (fallback && (needs_project || json_get(params, "ref")))
        return set_enclosing_project(spec, fallback, err);
    return 0;
}

int job_spec_set_local_project(cJSON *spec, const cJSON *params, bool needs_project,
                               char **clone_url, struct error *err)
{
    bool is_named = json_get(params, "project") || json_get(params, "after");
    copy_field(spec, "ref", params, "ref");
    if (!is_named && set_folder_or_repository(spec, params, needs_project, clone_url, err) < 0)
        return -1;
    if (add_include(spec, params, err) < 0)
        return -1;
    bool has_folder = json_get(spec, "project") && !json_get(spec, "ref");
    if (json_bool(params, "needs_folder", false) && !has_folder)
        return error_set(err, ERR_USAGE, "Use -C with a checkout, or apply the overlay afterwards.",
                         "--apply needs a folder to apply to");
    return 0;
}

static int set_earlier_job(const struct service_call *call, const cJSON *params, cJSON *spec,
                           struct error *err)
{
    if (json_get(params, "project") || json_get(params, "upload") || json_get(params, "ref"))
        return error_set(err, ERR_USAGE, NULL,
                         "a job \"after\" another has that job's project, and names none");
    if (cJSON_GetArraySize(json_get(params, "retry")))
        return error_set(err, ERR_USAGE, "Leave out \"retry\", and submit it under another id.",
                         "a job \"after\" another cannot start again");
    cJSON *job = call_find_job(call, json_string(params, "after", ""), false, err);
    if (!job)
        return -1;
    /* The caller needs the right to the earlier job's project, but to the new job's agent. */
    json_set_string(job, "agent", json_string(spec, "agent", "default"));
    int result = call_check_permissions(call, job, err);
    if (result == 0)
        result = follow_up_set_project(call->store, json_string(job, "key", ""), spec, err);
    cJSON_Delete(job);
    return result;
}

/* The name is looked up in the config and nowhere else, so that it cannot be a path. */
static int set_configured_project(const struct service_call *call, const char *name, cJSON *spec,
                                  char **clone_url, struct error *err)
{
    if (!config_entry(call->config, "projects", name))
        return config_unknown(call->config, "projects", "project", name, err);
    return spec_set_project(spec, call->config, name, NULL, clone_url, err);
}

static int set_operator_project(const struct service_call *call, const cJSON *params, cJSON *spec,
                                char **clone_url, struct error *err)
{
    const char *name = json_string(params, "project", NULL);
    if (json_get(params, "after") && set_earlier_job(call, params, spec, err) < 0)
        return -1;
    const char *folder = json_string(params, "relative_to", NULL);
    if (name && folder && spec_set_project(spec, call->config, name, folder, clone_url, err) < 0)
        return -1;
    if (name && !folder && set_configured_project(call, name, spec, clone_url, err) < 0)
        return -1;
    return job_spec_set_local_project(
        spec, params, agent_config_needs_workspace(call->config, spec), clone_url, err);
}

static int check_ref(const char *ref, struct error *err)
{
    bool is_plain = strlen(ref) <= MAX_REF && *ref != '-';
    for (const char *at = ref; *at; at++)
        is_plain &= (unsigned char)*at > ' ';
    if (!is_plain)
        return error_set(err, ERR_USAGE, NULL, "\"ref\" is not a branch, tag or commit");
    return 0;
}

static int set_user_project(const struct service_call *call, const cJSON *params, cJSON *spec,
                            char **clone_url, struct error *err)
{
    const char *name = json_string(params, "project", NULL);
    const cJSON *upload = json_get(params, "upload");
    if (json_get(params, "after"))
        return set_earlier_job(call, params, spec, err);
    if ((name && upload) || (!name && json_get(params, "ref")))
        return error_set(
            err, ERR_USAGE, NULL,
            "a job has a \"project\", with or without a \"ref\", or else an \"upload\"");
    if (check_ref(json_string(params, "ref", ""), err) < 0 ||
        permissions_check(call->store, call->config, &call->caller,
                          json_string(spec, "agent", "default"), name, err) < 0)
        return -1;
    if (upload)
        return upload_to_spec(call, upload, spec, err);
    if (name) {
        json_set_string(spec, "project_name", name);
        return set_configured_project(call, name, spec, clone_url, err);
    }
    if (agent_config_needs_workspace(call->config, spec))
        return error_set(err, ERR_USAGE, "Give a \"project\" or an \"upload\".",
                         "this agent works on files, so it needs a project");
    return 0;
}

/* The operator's check replaces the project's, and a user's runs in addition to it. */
static void copy_settings(const struct service_call *call, const cJSON *params, cJSON *spec)
{
    static const char *const common[] = {"task",   "ref", "agent",       "model",
                                         "effort", "usd", "instructions"};
    static const char *const for_operator[] = {"check", "vm",    "setup", "mounts",
                                               "allow", "image", "env"};
    for (size_t i = 0; i < COUNT(common); i++)
        copy_field(spec, common[i], params, common[i]);
    if (json_count(params, "tries", 1) > 1)
        copy_field(spec, "tries", params, "tries");
    if (json_bool(params, "batch", false))
        json_set_bool(spec, "batch", true);
    if (call->publish)
        json_set(spec, "publish", cJSON_Duplicate(call->publish, true));
    if (call_is_operator(call)) {
        for (size_t i = 0; i < COUNT(for_operator); i++)
            copy_field(spec, for_operator[i], params, for_operator[i]);
        json_set_bool(spec, "personal", true);
    } else {
        copy_field(spec, "extra_check", params, "check");
        json_set_string(spec, "owner", call->caller.user);
        json_set_string(spec, "account", call->caller.account);
    }
}

static int settle_model(const struct service_call *call, cJSON *spec, struct error *err)
{
    /* The operator may also name a vendor's model that the config does not list. */
    const char *model = call_is_operator(call)
                            ? agent_config_choose_model(call->local->config, spec, err)
                            : agent_config_find_model(call->config, spec, err);
    struct agent_limits limits;
    if (!model || spec_settle(spec, call->config, model, &limits, err) < 0)
        return -1;
    return limits.has_usd_amount ? spec_check_prices(call->config, model, err) : 0;
}

int job_spec_check_instructions(const cJSON *params, struct error *err)
{
    if (strlen(json_string(params, "instructions", "")) <= MAX_INSTRUCTION_BYTES)
        return 0;
    return error_set(err, ERR_USAGE, "Shorten them.", "the instructions are longer than 64 KiB");
}

int job_spec_build(const struct service_call *call, const cJSON *params, cJSON *spec,
                   char **clone_url, struct error *err)
{
    if (spec_check_text(json_string(params, "task", ""), "task", err) < 0 ||
        job_spec_check_instructions(params, err) < 0)
        return -1;
    copy_settings(call, params, spec);
    int result = call_is_operator(call) ? set_operator_project(call, params, spec, clone_url, err)
                                        : set_user_project(call, params, spec, clone_url, err);
    return result < 0 ? -1 : settle_model(call, spec, err);
}
