#include "actors/job/prompt/environment.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/utsname.h>
#include <time.h>

#include "actors/broker/allowlist.h"
#include "actors/tools/tool.h"
#include "actors/vm/params.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/config.h"
#include "config/network_rules.h"
#include "overlay/git/repository.h"
#include "store/job/summary.h"
#include "vm/box/box_layout.h"
#include "vm/drivers/local/toolchains.h"
#include "vm/task_layout.h"

#define SYSTEM_CACHE_S 1

static const char usual_programs[] =
    "git rg jq make cmake ninja gcc g++ clang python3 python pytest uv poetry conda node npm pnpm "
    "yarn bun deno go cargo java mvn gradle dotnet ruby php swift zig";

struct date environment_today(void)
{
    struct date date = {0};
    struct tm parts;
    time_t now = time(NULL);
    strftime(date.text, sizeof date.text, "%Y-%m-%d (%A)", localtime_r(&now, &parts));
    return date;
}

static const cJSON *first_shell(const struct agent_config *agent)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, agent->tools)
        if (tool_kind_of(tool)->is_shell)
            return tool;
    return NULL;
}

const char *environment_vm(const struct agent_config *agent)
{
    return agent_config_vm_of_tool(agent, first_shell(agent));
}

static void add_distribution(struct buf *out)
{
    struct buf release = {0};
    struct utsname kernel = {0};
    buf_putc(&release, '\n');
    file_read_at(AT_FDCWD, "/etc/os-release", 0, 64 * KIB, &release);
    const char *name = strstr(release.data, "\nPRETTY_NAME=");
    if (name) {
        name += strlen("\nPRETTY_NAME=");
        name += *name == '"';
        buf_printf(out, ", %.*s", (int)strcspn(name, "\"\n"), name);
    }
    if (uname(&kernel) == 0)
        buf_printf(out, ", %s", kernel.machine);
    buf_release(&release);
}

static void add_programs(struct buf *out, const struct vm_spec *spec)
{
    struct toolchains tools;
    struct list names = {0}, found = {0};
    toolchains_find(spec, &tools);
    list_split(&names, usual_programs, ' ');
    for (size_t i = 0; i < names.count; i++)
        if (toolchains_have_program(&tools, names.items[i]))
            list_add(&found, names.items[i]);
    if (found.count) {
        buf_puts(out, "- Programs on PATH include: ");
        list_join(out, &found, names.count);
        buf_putc(out, '\n');
    }
    list_release(&names);
    list_release(&found);
    toolchains_release(&tools);
}

/* Every VM runs Linux, because the guest does. More is known only about the local sandbox, which
 * shares this machine's system. */
static void describe_system(struct buf *out, const cJSON *facts, const char *state_folder)
{
    struct vm_spec spec = vm_params_spec(facts, state_folder, NULL);
    const struct driver *driver = driver_for(spec.settings);
    buf_puts(out, "- System: Linux");
    if (driver == &local_driver) {
        add_distribution(out);
        buf_puts(out, "; its system folders are read-only");
    } else if (driver == &container_driver && json_get(spec.settings, "image")) {
        buf_puts(out, ", in a container of the image ");
        text_one_line(out, json_string(spec.settings, "image", ""), 200);
    }
    buf_putc(out, '\n');
    if (driver == &local_driver && !json_get(json_get(spec.settings, "env"), "PATH"))
        add_programs(out, &spec);
    list_release(&spec.dependencies);
}

/* The search for programs takes hundreds of system calls, so jobs that start together share it. */
void environment_add_system(struct buf *out, const cJSON *facts, const char *state_folder)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct hash last_key;
    static struct buf last_text;
    static double expires;
    struct buf request = {0}, text = {0};
    buf_puts(&request, state_folder);
    json_print(&request, facts);
    struct hash key = hash_of(request.data, request.size);
    pthread_mutex_lock(&lock);
    if (hash_equal(&key, &last_key) && clock_steady() < expires)
        buf_puts(&text, buf_text(&last_text));
    pthread_mutex_unlock(&lock);
    if (!text.size) {
        describe_system(&text, facts, state_folder);
        pthread_mutex_lock(&lock);
        last_key = key;
        expires = clock_steady() + SYSTEM_CACHE_S;
        buf_resize(&last_text, 0);
        buf_puts(&last_text, text.data);
        pthread_mutex_unlock(&lock);
    }
    buf_puts(out, text.data);
    buf_release(&text);
    buf_release(&request);
}

static void add_secrets(struct buf *out, const cJSON *secrets)
{
    const cJSON *secret;
    cJSON_ArrayForEach(secret, secrets) {
        buf_printf(out, "- $%s works as a credential, ", config_secret_variable(secret));
        if (json_bool(secret, "in_body", false))
            buf_puts(out, "in a request's body, ");
        if (json_bool(secret, "in_headers", true))
            buf_puts(out, "in a header or as a password, ");
        buf_puts(out, "for ");
        allowlist_describe(secret, "hosts", out);
        buf_puts(out, ". It is a placeholder that the proxy replaces; write it into no file.\n");
    }
}

static bool describe_reachable(const cJSON *vm, struct buf *out)
{
    if (!json_get(vm, "only_hosts"))
        return allowlist_describe(vm, "network", out);
    struct list hosts = {0};
    const cJSON *rule;
    cJSON_ArrayForEach(rule, json_get(vm, "only_hosts")) {
        const char *host = rule->valuestring;
        if (network_rules_reach(vm, host))
            list_take(&hosts, xmemdup(host, strlen(host) - (ends_with(host, ":*") ? 2 : 0)));
    }
    list_join(out, &hosts, 100);
    list_release(&hosts);
    return out->size;
}

static void add_network(struct buf *out, const cJSON *vm)
{
    struct buf allowed = {0};
    if (describe_reachable(vm, &allowed))
        buf_printf(out,
                   "- Network: through the proxy in $https_proxy, the machine can reach %s. If a "
                   "host is refused, say which rule is missing; do not look for another way.\n",
                   allowed.data);
    else if (driver_network(vm) == NETWORK_CLOSED)
        buf_puts(out, "- The machine has no network.\n");
    else if (driver_network(vm) == NETWORK_UNENFORCED)
        buf_puts(out, "- Network: this job was granted no host.\n");
    else
        buf_puts(out, "- Network: whatever the operator gave the container; there is no proxy.\n");
    add_secrets(out, json_get(vm, "granted"));
    add_secrets(out, json_get(vm, "credentials"));
    if (json_get(vm, "granted") && json_get(vm, "setup_network"))
        buf_puts(
            out,
            "- A credential does not work for a host that only the machine's setup may reach.\n");
    buf_release(&allowed);
}

/* The project's name is the last part of its path or URL. An upload's name may end in "#ref", which
 * is removed. */
static void add_project(struct buf *out, const struct job_state *state)
{
    const char *project = job_spec_project_label(&state->spec);
    struct buf name = {0};
    if (!project || json_get(state->base, "workdir"))
        return;
    buf_add(&name, project, state->spec.tree ? strcspn(project, "#") : strlen(project));
    while (ends_with(buf_text(&name), "/"))
        buf_resize(&name, name.size - 1);
    if (ends_with(buf_text(&name), ".git"))
        buf_resize(&name, name.size - strlen(".git"));
    if (*path_name(buf_text(&name))) {
        buf_puts(out, "- Project: ");
        text_one_line(out, path_name(name.data), 100);
        buf_putc(out, '\n');
    }
    buf_release(&name);
}

/* Returns NULL if the workspace is a different folder on each VM. */
static const char *workspace_path(const cJSON *vm)
{
    const struct driver *driver = driver_for(vm);
    bool is_fixed =
        driver != &command_driver && (driver != &ssh_driver || json_bool(vm, "box", false));
    return json_string(vm, "workdir", is_fixed ? BOX_WORKSPACE : NULL);
}

static void add_folder(struct buf *out, const cJSON *vm, const struct job_state *state)
{
    const char *top = json_string(state->base, "workdir", workspace_path(vm));
    const char *start = state_start_folder(state);
    if (streq(top, TASK_SPARE_WORKSPACE)) {
        buf_puts(out, "- Working folder: /. Give absolute paths to every tool but the shell.\n");
        return;
    }
    char *folder = path_join(top ? top : "", start ? start : "");
    buf_puts(out, "- Working folder: ");
    text_one_line(out, folder, LIMIT_PATH);
    if (start)
        buf_printf(out,
                   "%s. Relative paths, searches and the check begin there; the rest of the "
                   "repository is above it.\n",
                   top ? "" : " in the workspace");
    else
        buf_printf(out, "%sthe top of the workspace. Relative paths begin there.\n",
                   top ? ", " : "");
    free(folder);
}

static void add_uncommitted(struct buf *out, const cJSON *uncommitted, bool has_history)
{
    const cJSON *path;
    int64_t count = json_count(uncommitted, "count", 0);
    if (uncommitted && !count) {
        buf_puts(out, "- Uncommitted work of the user: none\n");
    } else if (uncommitted) {
        buf_puts(out, "- Uncommitted work of the user:");
        cJSON_ArrayForEach(path, json_get(uncommitted, "paths")) {
            buf_putc(out, ' ');
            text_one_line(out, cJSON_IsString(path) ? path->valuestring : "", 100);
            buf_puts(out, path->next ? "," : "");
            count--;
        }
        if (count > 0)
            buf_printf(out, " and %lld more", (long long)count);
        buf_printf(out, ". It is in %s, so `git status` does not show it. Keep it.\n",
                   has_history ? "one commit on top of their HEAD" : "that commit");
    } else if (has_history) {
        buf_puts(out, "- Any uncommitted work of the user is in one commit on top of their HEAD. "
                      "Keep it.\n");
    }
}

static bool uses_lfs(const cJSON *repository)
{
    const cJSON *filter;
    cJSON_ArrayForEach(filter, json_get(repository, "filters"))
        if (streq(cJSON_GetStringValue(filter), "lfs"))
            return true;
    return false;
}

static void add_repo(struct buf *out, const cJSON *repo)
{
    const char *url = json_string(repo, "url", "");
    buf_puts(out, "  - ");
    text_one_line(out, *repo->string ? repo->string : ".", LIMIT_PATH);
    if (json_get(repo, "error")) {
        buf_puts(out, ": missing, since it could not be cloned");
    } else if (json_get(repo, "branch")) {
        buf_puts(out, ": branch ");
        text_one_line(out, json_string(repo, "branch", ""), 200);
    } else {
        buf_printf(out, ": detached HEAD, from %.12s", json_string(repo, "commit", ""));
    }
    if (!repository_is_local(url)) {
        buf_puts(out, "; origin ");
        text_one_line(out, url, 300);
    }
    buf_putc(out, '\n');
}

static void add_repos(struct buf *out, const cJSON *repos)
{
    const cJSON *repo;
    buf_puts(out, "- Git: each of these folders is a repository of its own, so run git inside it. "
                  "Its origin can be reached only if the network allows that host.\n");
    cJSON_ArrayForEach(repo, repos)
        add_repo(out, repo);
}

static void add_git(struct buf *out, const cJSON *vm, const struct job_state *state)
{
    const cJSON *base = state->base;
    const cJSON *repository = cJSON_GetArrayItem(json_get(base, "repositories"), 0);
    bool has_history = json_get(repository, "source") && json_get(repository, "commit");
    if (!repository || json_get(base, "workdir") || json_get(vm, "workdir"))
        return;
    buf_puts(out, "- Git: ");
    if (json_get(repository, "branch") || !has_history) {
        buf_puts(out, "branch ");
        text_one_line(out, json_string(repository, "branch", "main"), 200);
    } else {
        buf_printf(out, "detached HEAD, from %.12s", json_string(repository, "commit", ""));
    }
    buf_puts(out,
             has_history ? "" : ", with no history: one commit has the project as it was found");
    buf_puts(out, ". There is no remote.\n");
    if (uses_lfs(repository))
        buf_puts(out, "- Of Git LFS files there are only the current versions.\n");
    /* A job that starts from a commit has none of the user's uncommitted work. */
    if (!state->spec.repo)
        add_uncommitted(out, json_get(base, "uncommitted"), has_history);
}

void environment_add(struct buf *out, const struct agent_config *agent,
                     const struct job_state *state, const char *system)
{
    const cJSON *vm = agent_config_vm(agent, environment_vm(agent));
    add_project(out, state);
    add_folder(out, vm, state);
    if (json_get(state->base, "repos"))
        add_repos(out, json_get(state->base, "repos"));
    else
        add_git(out, vm, state);
    buf_puts(out, system);
    add_network(out, vm);
    if (cJSON_GetArraySize(agent->vms) > 1 && first_shell(agent))
        buf_printf(out, "- That is the machine of the tool %s. Other tools may run on another.\n",
                   json_string(first_shell(agent), "name", ""));
}
