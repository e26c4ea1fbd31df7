#include "cli/eval/hiding.h"

#include "base/path.h"
#include "cli/client/client.h"
#include "config/resolved_agent.h"
#include "overlay/git/repository.h"
#include "overlay/withhold.h"
#include "vm/box/box_system.h"
#include "vm/driver.h"

#define MAX_HIDDEN 1000

static void add_step_paths(struct list *paths, const cJSON *step)
{
    const cJSON *copy;
    if (json_get(step, "folder"))
        list_add(paths, json_string(step, "folder", ""));
    cJSON_ArrayForEach(copy, json_get(step, "copies"))
        list_add(paths, copy->valuestring);
}

/* Returns the folder that a repository's path or URL names, or NULL if it is on another host. */
static char *folder_of_repository(const char *given, const char *folder)
{
    char *url = repository_url(given, folder), *real = NULL;
    if (repository_is_local(url))
        real = realpath(url + (starts_with(url, "file://") ? strlen("file://") : 0), NULL);
    if (real && ends_with(real, "/.git"))
        real[strlen(real) - strlen("/.git")] = '\0';
    free(url);
    return real;
}

char *eval_find_project(const struct eval_tasks *tasks, const struct client *client,
                        const cJSON *params)
{
    const char *name = json_string(params, "project", NULL);
    const cJSON *entry =
        client->server ? NULL : config_entry(&client->context.config, "projects", name);
    if (json_get(entry, "repo"))
        return folder_of_repository(json_string(entry, "repo", ""), NULL);
    if (json_get(params, "repo"))
        return folder_of_repository(json_string(params, "repo", ""), tasks->folder);
    if (!name)
        return NULL;
    char *absolute = path_absolute(tasks->folder, json_string(entry, "path", name));
    char *real = realpath(absolute, NULL);
    free(absolute);
    return real;
}

/* Like realpath, for an absolute path whose last parts may not exist yet. */
static char *resolve_new_path(const char *path)
{
    char *real = realpath(path, NULL);
    if (real || streq(path, "/"))
        return real;
    char *parent = path_parent(path), *above = resolve_new_path(parent);
    real = path_join(or_empty(above), path_name(path));
    free(parent);
    free(above);
    return real;
}

static size_t first_at_or_after(const struct list *sorted, const char *text)
{
    size_t low = 0, high = sorted->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(sorted->items[middle], text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int hide_in_project(cJSON *params, const char *project, const struct list *private,
                           struct error *err)
{
    struct list inside = {0}, patterns = {0};
    struct buf rules = {0};
    char *prefix = xformat("%s/", project);
    for (size_t i = first_at_or_after(private, prefix);
         i < private->count && starts_with(private->items[i], prefix); i++)
        if (!i || !streq(private->items[i], private->items[i - 1]))
            list_add(&inside, private->items[i] + strlen(prefix));
    withhold_add_rules(&rules, &inside);
    list_split(&patterns, buf_text(&rules), '\n');
    if (patterns.count)
        json_set_strings(params, "hide", &patterns);
    int result = 0;
    if (inside.count > MAX_HIDDEN)
        result = error_set(err, ERR_USAGE, "Keep graders and solutions outside the project.",
                           "more than 1,000 of them are in %s", project);
    list_release(&inside);
    list_release(&patterns);
    buf_release(&rules);
    free(prefix);
    return result;
}

static int check_apart(const cJSON *task, const char *project, const char *out, struct error *err)
{
    static const char *const steps[] = {"grade", "solution"};
    if (streq(out, project))
        return error_set(err, ERR_USAGE, "Give the results a folder of their own.",
                         "--out is the project itself, so a trial would see the others' work");
    for (size_t i = 0; i < COUNT(steps); i++)
        if (streq(json_string(json_get(json_get(task, "trial"), steps[i]), "folder", ""), project))
            return error_set(err, ERR_USAGE, "Give them a folder of their own.",
                             "%s.files is the project itself, so the model would see them",
                             steps[i]);
    return 0;
}

/* `hide` does not reach outside the project. */
static int check_shown(const char *shown, const char *project, const struct list *private,
                       struct error *err)
{
    char *real = *shown == '/' ? realpath(shown, NULL) : NULL;
    int result = 0;
    for (size_t i = real ? first_at_or_after(private, real) : private->count;
         result == 0 && i < private->count && starts_with(private->items[i], real); i++)
        if (path_inside(private->items[i], real) &&
            !(project && path_inside(private->items[i], project)))
            result = error_set(err, ERR_USAGE, "Move it to a folder that is not shown.",
                               "the model would see %s, since a local sandbox shows %s",
                               private->items[i], shown);
    free(real);
    return result;
}

static void list_shown_by_agent(const struct config *config, const struct job_spec *spec,
                                struct list *shown)
{
    struct agent_config agent;
    struct error ignored; /* the service reports it */
    const cJSON *vm;
    agent_config_resolve(&agent, config, spec, &ignored);
    cJSON_ArrayForEach(vm, agent.vms) {
        if (driver_for(vm) != &local_driver)
            continue;
        json_strings(json_get(vm, "mounts"), shown);
        for (const char *const *folder = box_system_folders; *folder; folder++)
            list_add(shown, *folder);
    }
    agent_config_release(&agent);
}

/* Lists the folders of this machine that the task's sandboxes have in the runs with a model. */
static void list_shown(const struct client *client, const cJSON *task, const cJSON *runs,
                       struct list *shown)
{
    const cJSON *run;
    cJSON_ArrayForEach(run, runs) {
        const cJSON *chooser =
            json_bool(run, "names_agent", false) ? run : json_get(task, "params");
        struct job_spec spec = {.agent = (char *)json_string(chooser, "agent", NULL),
                                .vm = (char *)flag_text(client->arguments, "--vm"),
                                .trial = json_get(task, "trial"),
                                .personal = true}; /* borrows its fields */
        if (!client->server && !json_get(run, "solver"))
            list_shown_by_agent(&client->context.config, &spec, shown);
    }
}

struct hiding {
    const struct eval_tasks *tasks;
    const struct client *client;
    const cJSON *runs;
    char *out;
    struct list private; /* sorted */
};

static int hide_from_task(const struct hiding *h, cJSON *task, struct error *err)
{
    struct list shown = {0};
    cJSON *params = json_get(task, "params");
    char *project = eval_find_project(h->tasks, h->client, params);
    int result = project ? check_apart(task, project, h->out, err) : 0;
    if (result == 0 && project)
        result = hide_in_project(params, project, &h->private, err);
    list_shown(h->client, task, h->runs, &shown);
    for (size_t i = 0; result == 0 && i < shown.count; i++)
        result = check_shown(shown.items[i], project, &h->private, err);
    if (result < 0)
        error_context(err, "%s", json_string(task, "place", ""));
    list_release(&shown);
    free(project);
    return result;
}

int eval_hide_private_files(struct eval_tasks *tasks, const cJSON *runs, struct client *client,
                            struct error *err)
{
    char *out = path_absolute(NULL, flag_text(client->arguments, "--out"));
    struct hiding h = {
        .tasks = tasks, .client = client, .runs = runs, .out = resolve_new_path(out)};
    cJSON *task;
    int result = client->server ? 0 : context_load_config(&client->context, NULL, err);
    list_extend(&h.private, &tasks->private);
    list_add(&h.private, h.out);
    cJSON_ArrayForEach(task, tasks->all) {
        add_step_paths(&h.private, json_get(json_get(task, "trial"), "grade"));
        add_step_paths(&h.private, json_get(json_get(task, "trial"), "solution"));
    }
    list_sort(&h.private);
    for (task = tasks->all->child; result == 0 && task; task = task->next)
        result = hide_from_task(&h, task, err);
    list_release(&h.private);
    free(h.out);
    free(out);
    return result;
}
