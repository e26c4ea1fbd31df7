#include "cli/eval/hiding.h"

#include "base/path.h"
#include "cli/client/client.h"
#include "overlay/withhold.h"

#define MAX_HIDDEN 1000

static void add_step_paths(struct list *paths, const cJSON *step)
{
    const cJSON *copy;
    if (json_get(step, "folder"))
        list_add(paths, json_string(step, "folder", ""));
    cJSON_ArrayForEach(copy, json_get(step, "copies"))
        list_add(paths, copy->valuestring);
}

/* Returns the real path of the task's project, or NULL if that is not on this machine. */
static char *find_project(const struct eval_tasks *tasks, const struct client *client,
                          const cJSON *params)
{
    const char *name = json_string(params, "project", json_string(params, "repo", NULL));
    const cJSON *entry =
        client->server ? NULL : config_entry(&client->context.config, "projects", name);
    if (!name)
        return NULL;
    char *absolute = path_absolute(tasks->folder, json_string(entry, "path", name));
    char *real = realpath(absolute, NULL);
    free(absolute);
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

static int check_apart(const cJSON *task, const char *project, struct error *err)
{
    static const char *const steps[] = {"grade", "solution"};
    for (size_t i = 0; i < COUNT(steps); i++)
        if (streq(json_string(json_get(json_get(task, "trial"), steps[i]), "folder", ""), project))
            return error_set(err, ERR_USAGE, "Give them a folder of their own.",
                             "%s.files is the project itself, so the model would see them",
                             steps[i]);
    return 0;
}

int eval_hide_private_files(struct eval_tasks *tasks, struct client *client, struct error *err)
{
    struct list private = {0};
    cJSON *task;
    int result = client->server ? 0 : context_load_config(&client->context, NULL, err);
    list_extend(&private, &tasks->private);
    cJSON_ArrayForEach(task, tasks->all) {
        add_step_paths(&private, json_get(json_get(task, "trial"), "grade"));
        add_step_paths(&private, json_get(json_get(task, "trial"), "solution"));
    }
    list_sort(&private);
    for (task = tasks->all->child; result == 0 && task; task = task->next) {
        cJSON *params = json_get(task, "params");
        char *project = find_project(tasks, client, params);
        if (project && (check_apart(task, project, err) < 0 ||
                        hide_in_project(params, project, &private, err) < 0)) {
            error_context(err, "%s", json_string(task, "place", ""));
            result = -1;
        }
        free(project);
    }
    list_release(&private);
    return result;
}
