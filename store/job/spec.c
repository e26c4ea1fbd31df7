#include "store/job/spec.h"

#include <errno.h>
#include <pwd.h>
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

bool spec_has_project(const cJSON *spec)
{
    return json_get(spec, "project") || json_get(spec, "repo") || json_get(spec, "tree");
}

const char *spec_folder(const cJSON *spec)
{
    return json_string(spec, "project", json_string(spec, "ref_of_folder", NULL));
}

void spec_move_to(cJSON *spec, const cJSON *place)
{
    static const char *const replaced[] = {"project", "repo",   "ref",   "ref_of_folder",
                                           "tree",    "commit", "upload"};
    static const char *const kept[] = {"start", "project_name"};
    struct list include = {0};
    for (size_t i = 0; i < COUNT(replaced); i++)
        json_set(spec, replaced[i], cJSON_Duplicate(json_get(place, replaced[i]), true));
    for (size_t i = 0; i < COUNT(kept); i++)
        if (json_get(place, kept[i]))
            json_set(spec, kept[i], cJSON_Duplicate(json_get(place, kept[i]), true));
    json_strings(json_get(spec, "include"), &include);
    json_strings(json_get(place, "include"), &include);
    if (include.count)
        json_set_strings(spec, "include", &include);
    list_release(&include);
}

int spec_set_folder(cJSON *spec, const char *path, const char *folder, struct error *err)
{
    struct stat status;
    char *absolute = path_absolute(folder, path), *real = realpath(absolute, NULL);
    int result = 0;
    if (!real || stat(real, &status) < 0 || (!S_ISDIR(status.st_mode) && (errno = ENOTDIR)) ||
        access(real, R_OK | X_OK) < 0)
        result = error_set(err, ERR_USAGE, "Give the path of the project's folder.",
                           "cannot open the project %s: %s", absolute, strerror(errno));
    else if (!utf8_valid(real, strlen(real)))
        result = error_set(err, ERR_USAGE, "Rename it.", "the path of the project %s is not UTF-8",
                           real);
    else
        json_set_string(spec, "project", real);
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

int spec_refuse_home(const cJSON *spec, struct error *err)
{
    const char *folder = json_string(spec, "project", NULL);
    struct passwd entry, *user = NULL;
    char strings[4 * KIB];
    if (!folder)
        return 0;
    getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user);
    if (!streq(folder, "/") && !holds_folder(folder, getenv("HOME")) &&
        !holds_folder(folder, user ? user->pw_dir : NULL))
        return 0;
    return error_set(
        err, ERR_USAGE,
        "Use the project's own folder. To give a job all of this one, name it with `reins run -C`.",
        "%s is the home folder or holds it, so it is not taken as a project", folder);
}

void spec_set_repository(cJSON *spec, const char *given, const char *folder, char **clone_url)
{
    char *url = repository_url(given, folder), *plain = repository_without_credentials(url);
    json_set_string(spec, "repo", plain);
    string_set(clone_url, streq(url, plain) ? NULL : url);
    free(url);
    free(plain);
}

static int set_unlisted(cJSON *spec, const struct config *config, const char *path,
                        const char *folder, struct error *err)
{
    struct list known = {0};
    int result = spec_set_folder(spec, path, folder, err);
    if (result < 0)
        schema_keys(json_get(config->root, "projects"), &known);
    if (known.count)
        error_remedy(err, "Give a folder's path, or a project of the config, such as \"%s\".",
                     text_nearest(path, &known));
    list_release(&known);
    return result < 0 ? -1 : spec_refuse_home(spec, err);
}

int spec_set_project(cJSON *spec, const struct config *config, const char *name, const char *folder,
                     char **clone_url, struct error *err)
{
    static const char *const settings[] = {"setup", "check", "ref", "image"};
    const cJSON *project = config_entry(config, "projects", name);
    if (!project)
        return set_unlisted(spec, config, name, folder, err);
    for (size_t i = 0; i < COUNT(settings); i++)
        if (!json_get(spec, settings[i]) && json_get(project, settings[i]))
            json_set_string(spec, settings[i], json_string(project, settings[i], ""));
    cJSON *env = cJSON_CreateObject();
    json_merge(env, json_get(project, "env"));
    json_merge(env, json_get(spec, "env"));
    json_set(spec, "env", env);
    struct list include = {0};
    json_strings(json_get(project, "include"), &include);
    json_strings(json_get(spec, "include"), &include);
    if (include.count)
        json_set_strings(spec, "include", &include);
    list_release(&include);
    if (json_get(project, "hide"))
        json_set(spec, "hide", cJSON_Duplicate(json_get(project, "hide"), true));
    if (json_get(project, "path"))
        return spec_set_folder(spec, json_string(project, "path", ""), NULL, err) < 0
                   ? -1
                   : spec_refuse_home(spec, err);
    spec_set_repository(spec, json_string(project, "repo", ""), NULL, clone_url);
    return 0;
}

int spec_settle(cJSON *spec, const struct config *config, const char *model,
                struct agent_limits *limits, struct error *err)
{
    /* A ref in a folder's repository means that commit, not the files as they lie there. */
    if (json_get(spec, "ref") && json_get(spec, "project")) {
        json_set_string(spec, "repo", json_string(spec, "project", ""));
        json_set_string(spec, "ref_of_folder", json_string(spec, "project", ""));
        cJSON_DeleteItemFromObjectCaseSensitive(spec, "project");
    }
    struct agent_config agent;
    if (agent_config_resolve(&agent, config, spec, err) < 0)
        return -1;
    if (json_count(spec, "tries", 1) > 1 && !agent.check) {
        error_fill(err, ERR_USAGE, "Give --check, or an agent that has one.",
                   "several tries need a check to choose among them");
        agent_config_release(&agent);
        return -1;
    }
    json_set_string(spec, "model", model);
    json_set_string(spec, "agent", agent.name);
    json_set_string(spec, "config", config->path);
    json_set(spec, "checks", cJSON_Duplicate(agent.checks, true));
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

cJSON *spec_start_event(const cJSON *spec, const struct config *config, int64_t attempt)
{
    cJSON *start = cJSON_Duplicate(spec, true);
    const cJSON *model = config_entry(config, "models", json_string(start, "model", ""));
    struct usage none = {0};
    char *fingerprint = job_fingerprint(start);
    usage_price(&none, model);
    json_set_string(start, "model_name", json_string(model, "model", "replay"));
    json_set_string(start, "fingerprint", fingerprint);
    json_set_number(start, "attempt", (double)attempt);
    json_set(start, "usage", usage_to_json(&none));
    free(fingerprint);
    return start;
}
