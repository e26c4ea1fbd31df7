#include "cli/eval/tasks.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/embed.h"
#include "base/path.h"
#include "cli/batch/file.h"
#include "cli/eval/harbor/harbor.h"
#include "cli/eval/swebench/rows.h"
#include "store/job/conversation.h"

EMBED(embedded_eval_line_schema, "cli/eval/line_schema.json");

struct line_reader {
    struct eval_tasks *tasks;
    const char *source;
    struct swebench_rows rows;
};

cJSON *eval_tasks_add(struct eval_tasks *tasks, const char *id, const char *place)
{
    cJSON *task = json_push(tasks->all);
    json_set_string(task, "id", id);
    json_set_string(task, "place", place);
    json_set(task, "params", cJSON_CreateObject());
    json_set(task, "trial", cJSON_CreateObject());
    return task;
}

static bool matches(const struct list *globs, const char *id)
{
    for (size_t i = 0; i < globs->count; i++)
        if (streq(globs->items[i], id) || fnmatch(globs->items[i], id, 0) == 0)
            return true;
    return false;
}

bool eval_task_is_chosen(const struct arguments *arguments, const char *id)
{
    const struct list *only = flag_list(arguments, "--only");
    return (!only->count || matches(only, id)) && !matches(flag_list(arguments, "--except"), id);
}

/* Without a repository, git takes the patch's paths from the workspace even in a subfolder. */
void eval_step_apply_patch(cJSON *step)
{
    struct buf script = {0};
    buf_puts(&script, "(GIT_DIR=/dev/null git apply --whitespace=nowarn " EVAL_PATCH_FILE
                      "; status=$?; rm " EVAL_PATCH_FILE "; exit $status)");
    if (json_get(step, "run")) {
        buf_puts(&script, " && eval ");
        buf_shell_word(&script, json_string(step, "run", ""));
    }
    json_set_string(step, "run", script.data);
    buf_release(&script);
}

/* Returns the real path, or NULL. */
static char *find_path(const struct eval_tasks *tasks, const char *key, const char *given,
                       bool is_folder, struct error *err)
{
    struct stat status;
    char *absolute = path_absolute(tasks->folder, given), *real = realpath(absolute, NULL);
    if (!real || stat(real, &status) < 0) {
        error_fill(err, ERR_USAGE, "Give a path from the folder of this file.",
                   "%s: cannot open %s: %s", key, absolute, strerror(errno));
        string_set(&real, NULL);
    } else if (is_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode)) {
        error_fill(err, ERR_USAGE, NULL, "%s: %s is not a %s", key, absolute,
                   is_folder ? "folder" : "file");
        string_set(&real, NULL);
    }
    free(absolute);
    return real;
}

static int take_folder(struct eval_tasks *tasks, cJSON *step, const char *key, struct error *err)
{
    if (!json_get(step, "files"))
        return 0;
    char *folder = find_path(tasks, key, json_string(step, "files", ""), true, err);
    if (!folder)
        return -1;
    cJSON_DeleteItemFromObjectCaseSensitive(step, "files");
    json_set_string(step, "folder", folder);
    free(folder);
    return 0;
}

/* A "patch" is a file's path, or the patch itself. */
static int take_patch(struct eval_tasks *tasks, cJSON *step, struct error *err)
{
    const char *patch = json_string(step, "patch", NULL);
    if (!patch)
        return 0;
    if (strchr(patch, '\n')) {
        json_set_string(json_set(step, "texts", cJSON_CreateObject()), EVAL_PATCH_FILE, patch);
    } else {
        char *file = find_path(tasks, "solution.patch", patch, false, err);
        if (!file)
            return -1;
        json_set_string(json_set(step, "copies", cJSON_CreateObject()), EVAL_PATCH_FILE, file);
        free(file);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(step, "patch");
    eval_step_apply_patch(step);
    return 0;
}

static int take_steps(struct eval_tasks *tasks, cJSON *trial, const cJSON *item, struct error *err)
{
    const cJSON *given = json_get(item, "solution");
    if (!json_get(item, "grade"))
        return error_set(err, ERR_USAGE, "Add \"grade\": {\"run\": \"the command that tests it\"}.",
                         "\"grade\" is missing");
    cJSON *grade = json_set(trial, "grade", cJSON_Duplicate(json_get(item, "grade"), true));
    if (text_is_blank(json_string(grade, "run", "")))
        return error_set(err, ERR_USAGE, "Give the command that tests it.", "grade.run is empty");
    if (take_folder(tasks, grade, "grade.files", err) < 0)
        return -1;
    if (!given || !given->child)
        return 0;
    cJSON *solution = json_set(trial, "solution", cJSON_Duplicate(given, true));
    if (take_folder(tasks, solution, "solution.files", err) < 0)
        return -1;
    return take_patch(tasks, solution, err);
}

static int take_line(void *context, const cJSON *item, const cJSON *params, struct error *err)
{
    struct line_reader *reader = context;
    char *place =
        xformat("%s: line %lld", reader->source, (long long)json_count(params, "line", 0));
    cJSON *task = eval_tasks_add(reader->tasks, json_string(params, "id", ""), place);
    free(place);
    json_merge(json_get(task, "params"), params);
    if (json_get(item, "instance_id") && !json_get(item, "grade"))
        return swebench_rows_take(&reader->rows, task, item, err);
    return take_steps(reader->tasks, json_get(task, "trial"), item, err);
}

static int read_lines(struct eval_tasks *tasks, struct client *client, const char *source,
                      struct error *err)
{
    struct batch_file file = {0};
    struct line_reader reader = {tasks, source, {.client = client}};
    struct batch_file_extension extension = {embedded_eval_line_schema, take_line, &reader};
    char *absolute = path_absolute(NULL, source);
    tasks->folder = path_parent(absolute);
    free(absolute);
    int result = batch_file_read(&file, source, &(struct list){0}, &extension, err);
    batch_file_release(&file);
    swebench_rows_finish(&reader.rows, result == 0);
    return result;
}

int eval_tasks_read(struct eval_tasks *tasks, const struct arguments *arguments, const char *source,
                    struct error *err)
{
    struct stat status;
    *tasks = (struct eval_tasks){.all = cJSON_CreateArray()};
    char *real = realpath(source, NULL);
    if (real)
        list_take(&tasks->private, real);
    if (stat(source, &status) == 0 && S_ISDIR(status.st_mode))
        return harbor_read(tasks, arguments, source, err);
    return read_lines(tasks, arguments->client, source, err);
}

void eval_tasks_release(struct eval_tasks *tasks)
{
    cJSON_Delete(tasks->all);
    free(tasks->folder);
    list_release(&tasks->private);
}
