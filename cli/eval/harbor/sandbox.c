#include "cli/eval/harbor/sandbox.h"

#include <ctype.h>
#include <dirent.h>
#include <math.h>

#include "actors/broker/allowlist.h"
#include "base/path.h"
#include "cli/eval/harbor/dockerfile.h"
#include "cli/eval/harbor/task_toml.h"
#include "config/config.h"

#define MIN_MEMORY_MB 16
#define MAX_CPUS 4096

/* As in Harbor, only a whole value can be ${NAME} or ${NAME:-default}. */
static char *resolve_value(const char *value, const struct list *passed, struct error *err)
{
    if (!starts_with(value, "${") || !ends_with(value, "}"))
        return xstrdup(value);
    const char *start = value + strlen("${"), *end = start + strcspn(start, "}:");
    bool has_default = starts_with(end, ":-");
    if (end == start || (!has_default && !streq(end, "}")))
        return xstrdup(value);
    char *name = xmemdup(start, (size_t)(end - start));
    char *resolved = list_has(passed, name) ? xstrdup(getenv(name)) : NULL;
    if (!resolved && has_default)
        resolved = xmemdup(end + strlen(":-"), strlen(end) - strlen(":-}"));
    if (!resolved) {
        error_fill(err, ERR_USAGE, NULL, "the task asks for your variable %.100s", name);
        error_remedy(err, "To hand it over, set it and add --pass-env %.100s.", name);
    }
    free(name);
    return resolved;
}

int sandbox_resolve_env(const struct harbor_task *task, const char *table,
                        const struct list *passed, cJSON *env, struct error *err)
{
    const cJSON *given = json_get(json_get(task->toml, table), "env"), *variable;
    if (config_check_env(given, err) < 0)
        return task_toml_blame(task, given, err);
    cJSON_ArrayForEach(variable, given) {
        char *value = resolve_value(variable->valuestring, passed, err);
        if (!value)
            return task_toml_blame(task, variable, err);
        json_set_string(env, variable->string, value);
        free(value);
    }
    return 0;
}

/* Harbor's entries hold for every port. */
static int add_host(cJSON *rules, const char *host, struct error *err)
{
    struct host_rule rule;
    char *text = xformat(strchr(host, ':') ? "[%s]:*" : "%s:*", host);
    int result = 0;
    if (strchr(host, '/') && !strstr(host, "//"))
        result = error_set(err, ERR_USAGE, NULL, "address ranges are not supported");
    else if (!host_rule_parse(text, &rule) || rule.is_plain || streq(host, "*"))
        result = error_set(err, ERR_USAGE, NULL, "\"%.100s\" is not a host or an address", host);
    else if (host_is_address(rule.host) && address_is_private(rule.host))
        result = error_set(err, ERR_USAGE, NULL, "a task may not allow the private address %s",
                           rule.host);
    cJSON_AddItemToArray(rules, cJSON_CreateString(text));
    free(text);
    return result;
}

static const char *baseline_mode(const cJSON *environment)
{
    bool is_open = json_bool(environment, "allow_internet", true);
    return json_string(environment, "network_mode", is_open ? "public" : "no-network");
}

/* A phase has the environment's network unless it names a mode of its own. */
static int add_network(const struct harbor_task *task, const cJSON *table, cJSON *into,
                       struct error *err)
{
    const cJSON *environment = json_get(task->toml, "environment"), *host;
    if (!json_get(table, "network_mode") && !json_get(table, "allowed_hosts"))
        table = environment;
    const cJSON *hosts = json_get(table, "allowed_hosts");
    const char *mode = baseline_mode(table);
    if (hosts && hosts->child && !streq(mode, "allowlist")) {
        error_fill(err, ERR_USAGE, NULL, "this needs network_mode = \"allowlist\"");
        return task_toml_blame(task, hosts, err);
    }
    if (!streq(mode, "public") && !streq(mode, "no-network") && !streq(mode, "allowlist")) {
        error_fill(err, ERR_USAGE, NULL, "expected \"public\", \"no-network\" or \"allowlist\"");
        return task_toml_blame(task, json_get(table, "network_mode"), err);
    }
    if (!hosts || !hosts->child) {
        json_set_string(into, "network", streq(mode, "public") ? "open" : "none");
        return 0;
    }
    cJSON *rules = json_set(into, "network", cJSON_CreateArray());
    cJSON_ArrayForEach(host, hosts)
        if (add_host(rules, host->valuestring, err) < 0)
            return task_toml_blame(task, host, err);
    return 0;
}

static int add_phase(const struct harbor_task *task, const char *name, cJSON *into,
                     struct error *err)
{
    const cJSON *table = json_get(task->toml, name), *user = json_get(table, "user");
    if (user) {
        char *text =
            cJSON_IsString(user) ? xstrdup(user->valuestring) : xformat("%.0f", user->valuedouble);
        json_set_string(into, "user", text);
        free(text);
    }
    return add_network(task, table, into, err);
}

/* Returns the megabytes of a size such as "2G", or 0. */
static double parse_size(const char *text)
{
    static const char units[] = "KMG";
    char *end;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (!unit || end[1 + strspn(end + 1, " ")])
        return 0;
    return floor(size * pow(1024, (double)(unit - units) - 1));
}

static int add_limits(const struct harbor_task *task, const cJSON *environment, cJSON *sandbox,
                      struct error *err)
{
    const cJSON *older = json_get(environment, "memory"), *cpus = json_get(environment, "cpus");
    const cJSON *memory = older ? older : json_get(environment, "memory_mb");
    double megabytes =
        older ? parse_size(older->valuestring) : json_number(environment, "memory_mb", 0);
    if (memory && !(megabytes >= MIN_MEMORY_MB && megabytes <= 1e8)) {
        error_fill(err, ERR_USAGE, NULL, "expected a size of at least 16 MB, such as %s",
                   older ? "\"2G\"" : "2048");
        return task_toml_blame(task, memory, err);
    }
    if (older && megabytes != json_number(environment, "memory_mb", megabytes)) {
        error_fill(err, ERR_USAGE, "Remove one of them.", "this differs from memory_mb");
        return task_toml_blame(task, older, err);
    }
    if (memory)
        json_set_number(sandbox, "memory_mb", floor(megabytes));
    if (cpus)
        json_set_number(sandbox, "cpus", MIN(ceil(cpus->valuedouble), MAX_CPUS));
    if (json_get(environment, "build_timeout_sec"))
        json_set_number(sandbox, "build_s", json_number(environment, "build_timeout_sec", 0));
    return 0;
}

static int add_workdir(const struct harbor_task *task, const cJSON *given, cJSON *sandbox,
                       struct error *err)
{
    if (!given || !*given->valuestring)
        return 0;
    char *workdir = path_tidy(given->valuestring);
    bool is_valid = *workdir == '/' && (!workdir[1] || !path_problem(workdir + 1));
    json_set_string(sandbox, "workdir", workdir);
    free(workdir);
    if (is_valid)
        return 0;
    error_fill(err, ERR_USAGE, NULL, "expected an absolute path");
    return task_toml_blame(task, given, err);
}

static bool has_files(const char *folder)
{
    DIR *listing = folder ? opendir(folder) : NULL;
    int count = 0;
    while (listing && count <= 2 && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count > 2;
}

/* Beside a docker_image, Harbor copies an environment folder that has no Dockerfile into the
 * working folder. */
static void add_copying_build(cJSON *sandbox, const char *image, const char *folder)
{
    cJSON *build = json_set(sandbox, "build", cJSON_CreateObject());
    struct buf text = {0};
    buf_printf(&text, "FROM %s\nCOPY [\"files/\", ", image);
    json_quote(&text, json_string(sandbox, "workdir", "."));
    buf_puts(&text, "]\n");
    json_set_string(build, "folder", folder);
    json_set_string(build, "into", "files");
    json_set_string(json_set(build, "texts", cJSON_CreateObject()), "Dockerfile", text.data);
    buf_release(&text);
}

static int choose_image(const struct harbor_task *task, const cJSON *image, const char *folder,
                        cJSON *sandbox, struct error *err)
{
    bool has_dockerfile = task_file_exists(task, DOCKERFILE);
    if (image && dockerfile_check_image(image->valuestring, err) < 0)
        return task_toml_blame(task, image, err);
    if (!image && !has_dockerfile)
        return error_set(err, ERR_USAGE, "Add it, or set docker_image in task.toml.",
                         "%s/" DOCKERFILE " is missing", task->shown);
    if (!image)
        json_set_string(json_set(sandbox, "build", cJSON_CreateObject()), "folder", folder);
    else if (!has_dockerfile && has_files(folder))
        add_copying_build(sandbox, image->valuestring, folder);
    else
        json_set_string(sandbox, "image", image->valuestring);
    char *workdir = NULL;
    int result = has_dockerfile ? dockerfile_read(task, &workdir, err) : 0;
    if (workdir)
        json_set_string(sandbox, "usual_workdir", workdir);
    free(workdir);
    return result;
}

static int add_image(const struct harbor_task *task, const cJSON *image, cJSON *sandbox,
                     struct error *err)
{
    static const char compose[] = "environment/docker-compose.yaml";
    char *folder;
    if (task_file_exists(task, compose))
        return error_set(err, ERR_USAGE, NULL, "%s/%s: Docker Compose is not supported",
                         task->shown, compose);
    if (task_file_find(task, "environment", &folder, err) < 0)
        return -1;
    int result =
        choose_image(task, image && *image->valuestring ? image : NULL, folder, sandbox, err);
    free(folder);
    return result;
}

int sandbox_describe(const struct harbor_task *task, const struct list *passed, cJSON *sandbox,
                     struct error *err)
{
    const cJSON *environment = json_get(task->toml, "environment");
    /* The environment's own network is checked even if both phases replace it. */
    if (add_workdir(task, json_get(environment, "workdir"), sandbox, err) < 0 ||
        add_image(task, json_get(environment, "docker_image"), sandbox, err) < 0 ||
        add_limits(task, environment, sandbox, err) < 0 ||
        add_network(task, environment, sandbox, err) < 0 ||
        add_phase(task, "agent", sandbox, err) < 0 ||
        add_phase(task, "verifier", json_set(sandbox, "grader", cJSON_CreateObject()), err) < 0)
        return -1;
    return sandbox_resolve_env(task, "environment", passed,
                               json_set(sandbox, "env", cJSON_CreateObject()), err);
}
