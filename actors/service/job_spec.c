#include "actors/service/job_spec.h"

#include "actors/job/prompt/instructions.h"
#include "actors/service/internal.h"
#include "base/path.h"
#include "config/resolved_agent.h"
#include "config/task_sandbox.h"
#include "overlay/git/worktree.h"
#include "store/job/follow_up.h"
#include "store/job/rubric.h"
#include "store/job/spec.h"
#include "store/job/trial.h"
#include "store/permissions.h"

#define MAX_REF 1000

/* The project is the repository that `folder` lies in, and the job starts in `folder`. */
static int set_enclosing_project(struct job_spec *spec, const char *folder, struct error *err)
{
    if (spec_set_folder(spec, folder, NULL, err) < 0)
        return -1;
    const char *here = or_empty(spec->folder);
    char *project = worktree_default_project(here);
    if (!streq(project, here))
        string_set(&spec->start, path_inside(here, project));
    string_set(&spec->folder, project);
    free(project);
    return 0;
}

int job_spec_check_home(const struct job_spec *spec, const cJSON *params, struct error *err)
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

int job_spec_add_include(struct job_spec *spec, const struct list *given, struct error *err)
{
    if (given->count && !spec->folder)
        return refuse_include(err);
    for (size_t i = 0; i < given->count; i++)
        list_take(&spec->include,
                  include_from_project(given->items[i], spec->folder, or_empty(spec->start)));
    return 0;
}

static int add_include(struct job_spec *spec, const cJSON *params, struct error *err)
{
    struct list given = {0};
    if (json_get(params, "include") && json_get(params, "after"))
        return refuse_include(err);
    json_strings(json_get(params, "include"), &given);
    int result = job_spec_add_include(spec, &given, err);
    list_release(&given);
    return result;
}

static int set_folder_or_repository(struct job_spec *spec, const cJSON *params, bool needs_project,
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

int job_spec_set_local_project(struct job_spec *spec, const cJSON *params, bool needs_project,
                               char **clone_url, struct error *err)
{
    bool is_named = json_get(params, "project") || json_get(params, "after");
    if (json_get(params, "ref"))
        string_set(&spec->ref, json_string(params, "ref", NULL));
    if (!is_named && set_folder_or_repository(spec, params, needs_project, clone_url, err) < 0)
        return -1;
    if (add_include(spec, params, err) < 0)
        return -1;
    bool has_folder = spec->folder && !spec->ref;
    if (json_bool(params, "needs_folder", false) && !has_folder)
        return error_set(err, ERR_USAGE, "Use -C with a checkout, or apply the overlay afterwards.",
                         "--apply needs a folder to apply to");
    return 0;
}

static int set_earlier_job(const struct service_call *call, const cJSON *params,
                           struct job_spec *spec, struct error *err)
{
    if (json_get(params, "project") || json_get(params, "upload") || json_get(params, "ref"))
        return error_set(err, ERR_USAGE, NULL,
                         "a job \"after\" another has that job's project, and names none");
    if (cJSON_GetArraySize(json_get(params, "retry")))
        return error_set(err, ERR_USAGE, "Leave out \"retry\", and submit it under another id.",
                         "a job \"after\" another cannot start again");
    cJSON *job = call_find_job(call, json_string(params, "after", ""), RIGHT_READ, err);
    if (!job)
        return -1;
    /* The caller needs the right to the earlier job's project, but to the new job's agent. */
    json_set_string(job, "agent", job_spec_agent(spec));
    int result = call_check_permissions(call, job, err);
    if (result == 0)
        result = follow_up_set_project(call->store, json_string(job, "key", ""), spec, err);
    cJSON_Delete(job);
    return result;
}

/* The name is looked up in the config and nowhere else, so that it cannot be a path. */
static int set_configured_project(const struct service_call *call, const char *name,
                                  struct job_spec *spec, char **clone_url, struct error *err)
{
    if (!config_entry(call->config, "projects", name))
        return config_unknown(call->config, "projects", "project", name, err);
    return spec_set_project(spec, call->config, name, NULL, clone_url, err);
}

static int set_operator_project(const struct service_call *call, const cJSON *params,
                                struct job_spec *spec, char **clone_url, struct error *err)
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

static int set_user_project(const struct service_call *call, const cJSON *params,
                            struct job_spec *spec, char **clone_url, struct error *err)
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
        permissions_check(call->store, call->config, &call->caller, job_spec_agent(spec), name,
                          err) < 0)
        return -1;
    if (upload)
        return upload_to_spec(call, upload, spec, err);
    if (name) {
        string_set(&spec->project_name, name);
        return set_configured_project(call, name, spec, clone_url, err);
    }
    if (agent_config_needs_workspace(call->config, spec) && !task_sandbox_of(spec))
        return error_set(err, ERR_USAGE, "Give a \"project\" or an \"upload\".",
                         "this agent works on files, so it needs a project");
    return 0;
}

void job_spec_set_operator_settings(struct job_spec *spec, const cJSON *params)
{
    string_set(&spec->check, json_string(params, "check", NULL));
    string_set(&spec->vm, json_string(params, "vm", NULL));
    string_set(&spec->setup, json_string(params, "setup", NULL));
    json_strings(json_get(params, "mounts"), &spec->mounts);
    json_strings(json_get(params, "allow"), &spec->allow);
    string_set(&spec->image, json_string(params, "image", NULL));
    spec->env = cJSON_Duplicate(json_get(params, "env"), true);
    spec->personal = true;
}

/* The operator's check replaces the project's, and a user's runs in addition to it. */
static void copy_settings(const struct service_call *call, const cJSON *params,
                          struct job_spec *spec)
{
    string_set(&spec->task, json_string(params, "task", NULL));
    string_set(&spec->instructions, json_string(params, "instructions", NULL));
    string_set(&spec->ref, json_string(params, "ref", NULL));
    string_set(&spec->agent, json_string(params, "agent", NULL));
    string_set(&spec->model, json_string(params, "model", NULL));
    string_set(&spec->effort, json_string(params, "effort", NULL));
    spec->rubric = cJSON_Duplicate(json_get(params, "rubric"), true);
    spec->usd = json_number(params, "usd", 0);
    spec->tries = json_count(params, "tries", 0);
    spec->batch = json_bool(params, "batch", false);
    spec->publish = cJSON_Duplicate(call->publish, true);
    spec->requested_by = cJSON_Duplicate(call->requested_by, true);
    if (call_is_operator(call)) {
        job_spec_set_operator_settings(spec, params);
        return;
    }
    string_set(&spec->extra_check, json_string(params, "check", NULL));
    string_set(&spec->owner, call->caller.user);
    string_set(&spec->account, call->caller.account);
}

static void apply_refs(const cJSON *refs, struct job_spec *spec)
{
    const cJSON *ref;
    cJSON_ArrayForEach(ref, refs) {
        if (!*ref->string)
            string_set(&spec->ref, ref->valuestring);
        else if (json_get(spec->repos, ref->string))
            json_set_string(json_get(spec->repos, ref->string), "ref", ref->valuestring);
    }
}

static int settle_model(const struct service_call *call, struct job_spec *spec, struct error *err)
{
    struct agent_limits limits;
    if (trial_solver(spec))
        return spec_resolve_agent(spec, call->config, NULL, &limits, err);
    const char *model = call_find_model(call, spec, err);
    if (!model || spec_resolve_agent(spec, call->config, model, &limits, err) < 0)
        return -1;
    return limits.has_usd_amount ? spec_check_prices(call->config, model, err) : 0;
}

int job_spec_check_instructions(const cJSON *params, struct error *err)
{
    if (strlen(json_string(params, "instructions", "")) <= MAX_INSTRUCTION_BYTES)
        return 0;
    return error_set(err, ERR_USAGE, "Shorten them.", "the instructions are longer than 64 KiB");
}

static int add_settings(const cJSON *params, struct job_spec *spec, struct error *err)
{
    if (!json_get(params, "settings"))
        return 0;
    cJSON *change = settings_change_make(json_get(params, "settings"), err);
    if (!change)
        return -1;
    settings_apply(spec, change);
    cJSON_Delete(change);
    return 0;
}

int job_spec_build(const struct service_call *call, const cJSON *params, struct job_spec *spec,
                   char **clone_url, struct error *err)
{
    if (spec_check_text(json_string(params, "task", ""), "task", err) < 0 ||
        rubric_check(json_get(params, "rubric"), err) < 0 ||
        job_spec_check_instructions(params, err) < 0 || add_settings(params, spec, err) < 0 ||
        trial_to_spec(call, params, spec, err) < 0)
        return -1;
    copy_settings(call, params, spec);
    int result = call_is_operator(call) ? set_operator_project(call, params, spec, clone_url, err)
                                        : set_user_project(call, params, spec, clone_url, err);
    apply_refs(call->refs, spec);
    if (result < 0 || settle_model(call, spec, err) < 0)
        return -1;
    struct allowed_scope scope = call_allowed_scope(call, job_spec_project_entry(spec));
    if (allowed_check_job(&scope, job_spec_agent(spec), spec->model, err) < 0)
        return -1;
    return message_images_fit(call, params, spec->model, &spec->images, err);
}
