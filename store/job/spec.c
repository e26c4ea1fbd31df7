#include "store/job/spec.h"

#include <errno.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/schema.h"
#include "base/text.h"
#include "config/resolved_agent.h"
#include "overlay/git/repository.h"
#include "store/job/summary.h"
#include "store/job/trial.h"
#include "store/job/usage.h"

int spec_check_id(const char *id, struct error *err)
{
    size_t size = strlen(id);
    bool safe = size && size <= 200 && !strchr(".- ", *id) && id[size - 1] != ' ' &&
                !strpbrk(id, "/\\~") && utf8_valid(id, size) && !streq(id, "results.jsonl") &&
                !streq(id, "predictions.jsonl");
    for (size_t i = 0; i < size; i++)
        safe &= (uint8_t)id[i] >= ' ' && id[i] != 0x7f;
    if (safe)
        return 0;
    return error_set(
        err, ERR_USAGE,
        "Use up to 200 bytes, with no slash, tilde or control character, and no dot or dash first.",
        "the id \"%.220s\" is not a safe name for a folder", id);
}

char *spec_new_id(void)
{
    char stamp[32], random[8];
    struct tm parts;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%m%d-%H%M", gmtime_r(&now, &parts));
    random_hex(random, 6);
    return xformat("%s-%s", stamp, random);
}

int spec_check_text(const char *text, const char *what, struct error *err)
{
    if (text_is_blank(text))
        return error_set(err, ERR_USAGE, "Say what is to be done.", "the %s is empty", what);
    if (strlen(text) > MAX_TASK)
        return error_set(err, ERR_USAGE, "Put the long part in a file of the project.",
                         "the %s is longer than 16 MiB", what);
    return 0;
}

void spec_move_to(struct job_spec *spec, const cJSON *place)
{
    struct job_spec to;
    job_spec_from_json(&to, place);
    string_set(&spec->folder, to.folder);
    string_set(&spec->repo, to.repo);
    string_set(&spec->ref, to.ref);
    string_set(&spec->ref_of_folder, to.ref_of_folder);
    string_set(&spec->tree, to.tree);
    string_set(&spec->commit, to.commit);
    string_set(&spec->start, or_default(to.start, spec->start));
    string_set(&spec->project_name, or_default(to.project_name, spec->project_name));
    list_extend(&spec->include, &to.include);
    cJSON_Delete(spec->repos);
    spec->repos = NULL;
    cJSON_Delete(spec->upload);
    spec->upload = to.upload;
    to.upload = NULL;
    job_spec_release(&to);
}

/* Sets errno if it is not. */
static bool is_readable_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode) && access(path, R_OK | X_OK) == 0;
}

int spec_set_folder(struct job_spec *spec, const char *path, const char *folder, struct error *err)
{
    char *absolute = path_absolute(folder, path), *real = realpath(absolute, NULL);
    int result = 0;
    if (!real || !is_readable_folder(real))
        result = error_set(err, ERR_USAGE, "Give the path of the project's folder.",
                           "cannot open the project %s: %s", absolute, strerror(errno));
    else if (!utf8_valid(real, strlen(real)))
        result = error_set(err, ERR_USAGE, "Rename it.", "the path of the project %s is not UTF-8",
                           real);
    else
        string_set(&spec->folder, real);
    free(absolute);
    free(real);
    return result;
}

static bool holds_folder(const char *folder, const char *inner)
{
    char *real = inner && *inner == '/' ? realpath(inner, NULL) : NULL;
    bool holds = real && path_inside(real, folder);
    free(real);
    return holds;
}

static char account_home[4 * KIB];

static void find_account_home(void)
{
    struct passwd entry, *user = NULL;
    char strings[sizeof account_home];
    getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user);
    if (user)
        snprintf(account_home, sizeof account_home, "%s", user->pw_dir);
}

int spec_refuse_home(const struct job_spec *spec, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT; /* a batch asks for each of its lines */
    const char *folder = spec->folder;
    if (!folder)
        return 0;
    pthread_once(&once, find_account_home);
    if (!streq(folder, "/") && !holds_folder(folder, getenv("HOME")) &&
        !holds_folder(folder, account_home))
        return 0;
    return error_set(
        err, ERR_USAGE,
        "Use the project's own folder. To give a job all of this one, name it with `reins run -C`.",
        "%s is the home folder or holds it, so it is not taken as a project", folder);
}

void spec_set_repository(struct job_spec *spec, const char *given, const char *folder,
                         char **clone_url)
{
    char *url = repository_url(given, folder), *plain = repository_without_credentials(url);
    string_set(&spec->repo, plain);
    string_set(clone_url, streq(url, plain) ? NULL : url);
    free(url);
    free(plain);
}

int spec_set_unlisted_project(struct job_spec *spec, const struct list *known, const char *path,
                              const char *folder, struct error *err)
{
    if (spec_set_folder(spec, path, folder, err) == 0)
        return spec_refuse_home(spec, err);
    if (known->count)
        error_remedy(err, "Give a folder's path, or a project of the config, such as \"%s\".",
                     text_nearest(path, known));
    return -1;
}

static int set_unlisted(struct job_spec *spec, const struct config *config, const char *path,
                        const char *folder, struct error *err)
{
    struct list known = {0};
    schema_keys(json_get(config->root, "projects"), &known);
    int result = spec_set_unlisted_project(spec, &known, path, folder, err);
    list_release(&known);
    return result;
}

static void set_unless_given(char **setting, const char *projects)
{
    if (!*setting)
        string_set(setting, projects);
}

static void add_project_settings(struct job_spec *spec, const cJSON *project)
{
    set_unless_given(&spec->setup, json_string(project, "setup", NULL));
    set_unless_given(&spec->check, json_string(project, "check", NULL));
    set_unless_given(&spec->ref, json_string(project, "ref", NULL));
    set_unless_given(&spec->image, json_string(project, "image", NULL));
    cJSON *env = cJSON_CreateObject();
    json_merge(env, json_get(project, "env"));
    json_merge(env, spec->env);
    cJSON_Delete(spec->env);
    spec->env = env;
    /* The job's own patterns come last, so that they win. */
    struct list include = {0};
    json_strings(json_get(project, "include"), &include);
    list_extend(&include, &spec->include);
    list_release(&spec->include);
    spec->include = include;
    json_strings(json_get(project, "hide"), &spec->hide);
}

/* The project's name leads back to the config, which has any credentials of these URLs. */
static int set_repos(struct job_spec *spec, const cJSON *project, struct error *err)
{
    cJSON *entry;
    if (spec->ref)
        return error_set(err, ERR_USAGE, "Give each repository its \"ref\" in the config.",
                         "the project \"%s\" has several repositories, so it takes no ref",
                         project->string);
    string_set(&spec->project_name, project->string);
    spec->repos = cJSON_Duplicate(json_get(project, "repos"), true);
    cJSON_ArrayForEach(entry, spec->repos) {
        char *url = repository_url(json_string(entry, "repo", ""), NULL);
        char *plain = repository_without_credentials(url);
        json_set_string(entry, "repo", plain);
        free(plain);
        free(url);
    }
    return 0;
}

int spec_set_project(struct job_spec *spec, const struct config *config, const char *name,
                     const char *folder, char **clone_url, struct error *err)
{
    const cJSON *project = config_entry(config, "projects", name);
    if (!project)
        return set_unlisted(spec, config, name, folder, err);
    string_set(&spec->project_entry, project->string);
    add_project_settings(spec, project);
    if (json_get(project, "repos"))
        return set_repos(spec, project, err);
    if (json_get(project, "path")) {
        if (spec_set_folder(spec, json_string(project, "path", ""), NULL, err) < 0)
            return -1;
        return spec_refuse_home(spec, err);
    }
    spec_set_repository(spec, json_string(project, "repo", ""), NULL, clone_url);
    return 0;
}

int spec_resolve_agent(struct job_spec *spec, const struct config *config, const char *model,
                       struct agent_limits *limits, struct error *err)
{
    /* A ref of a folder means that commit of its repository, not the files that are in the folder.
     */
    if (spec->ref && spec->folder) {
        string_set(&spec->repo, spec->folder);
        string_set(&spec->ref_of_folder, spec->folder);
        string_set(&spec->folder, NULL);
    }
    struct agent_config agent;
    if (agent_config_resolve(&agent, config, spec, err) < 0)
        return -1;
    if (spec->tries > 1 && !agent.check) {
        error_fill(err, ERR_USAGE, "Give --check, or an agent that has one.",
                   "several tries need a check to choose among them");
        agent_config_release(&agent);
        return -1;
    }
    string_set(&spec->model, model);
    string_set(&spec->agent, agent.name);
    string_set(&spec->config, config->path);
    list_release(&spec->checks);
    json_strings(agent.checks, &spec->checks);
    *limits = agent.limits;
    agent_config_release(&agent);
    return 0;
}

int spec_check_prices(const struct config *config, const char *entry, struct error *err)
{
    for (int left = cJSON_GetArraySize(json_get(config->root, "models")); entry && left; left--) {
        const cJSON *model = config_entry(config, "models", entry);
        if (!json_get(model, "price"))
            return error_set(
                err, ERR_USAGE, "Give the model a \"price\" in the config, or take the limit out.",
                "a limit in dollars (usd) cannot hold, since the model \"%s\" has no price", entry);
        entry = json_string(model, "fallback", NULL);
    }
    return 0;
}

cJSON *spec_start_event(const struct job_spec *spec, const struct config *config, int64_t attempt)
{
    const cJSON *model = config_entry(config, "models", or_empty(spec->model));
    struct job_spec started = *spec; /* borrows the other fields */
    started.model_name =
        (char *)json_string(model, "model", or_default(trial_solver(spec), "replay"));
    started.fingerprint = job_fingerprint(spec);
    started.attempt = attempt;
    cJSON *start = job_spec_to_json(&started);
    struct usage none = {0};
    if (!trial_solver(spec))
        usage_price(&none, model);
    json_set(start, "usage", usage_to_json(&none));
    free(started.fingerprint);
    return start;
}
