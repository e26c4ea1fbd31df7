#include "cli/eval/harbor/harbor.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/eval/harbor/sandbox.h"
#include "cli/eval/harbor/task_toml.h"
#include "store/job/spec.h"

#define DEFAULT_VERIFIER_S 600
#define SOLUTION_FOLDER ".reins-solution"

/* A folder may be a mount point, so it is emptied instead of removed. The shell's options and
 * variables do not reach the task's script. */
#define SET_UP                                                                                     \
    "shopt -s dotglob nullglob\n"                                                                  \
    "clear_folder() { [ ! -L $1 ] || rm $1; mkdir -p $1 && chmod -R u+rwX $1 2>/dev/null; "        \
    "[ -d $1 ] && rm -rf $1/*; }\n"

static const char grader_start[] =
    SET_UP "clear_folder /tests && clear_folder /logs/verifier && mv \"$reins_files\"/* /tests && "
           "rmdir \"$reins_files\" && chmod +x /tests/test.sh || exit 126\n(\n";
/* Harbor prefers reward.json, and ignores the exit status. */
static const char grader_end[] =
    "unset REWARD_FILE; /tests/test.sh\n) >/logs/verifier/test-stdout.txt 2>&1\n"
    "status=$?; cat /logs/verifier/test-stdout.txt\n"
    "for file in /logs/verifier/reward.{json,txt}; do\n"
    "  [ ! -f $file ] || { cat $file >\"$REWARD_FILE\"; break; }\n"
    "done; exit $status\n";
static const char solution_start[] =
    "(\n" SET_UP "clear_folder /solution && mv \"$WORKSPACE\"/" SOLUTION_FOLDER "/* /solution && "
    "rmdir \"$WORKSPACE\"/" SOLUTION_FOLDER " && chmod +x /solution/solve.sh || exit 126\n";
static const char solution_end[] = "/solution/solve.sh\n)";

struct step_kind {
    const char *folder, *script, *table, *start, *end;
};

static const struct step_kind grader = {"tests", "test.sh", "verifier", grader_start, grader_end};
static const struct step_kind solution = {"solution", "solve.sh", "solution", solution_start,
                                          solution_end};

struct reader {
    struct eval_tasks *tasks;
    const struct arguments *arguments;
    size_t chosen, refused, with_artifacts;
    struct error last; /* the latest task's error, which has not been printed */
};

static int add_run(const struct harbor_task *task, const struct list *passed,
                   const struct step_kind *kind, cJSON *step, struct error *err)
{
    cJSON *env = cJSON_CreateObject(), *variable;
    struct buf script = {0};
    int result = sandbox_resolve_env(task, kind->table, passed, env, err);
    buf_puts(&script, kind->start);
    cJSON_ArrayForEach(variable, env) {
        buf_printf(&script, "export %s=", variable->string);
        buf_shell_word(&script, variable->valuestring);
        buf_putc(&script, '\n');
    }
    buf_puts(&script, kind->end);
    json_set_string(step, "run", script.data);
    buf_release(&script);
    cJSON_Delete(env);
    return result;
}

/* A script that Windows has saved would not start, so a plain copy replaces it. */
static int add_files(const struct harbor_task *task, const struct step_kind *kind, cJSON *step,
                     struct error *err)
{
    struct buf text = {0};
    char *name = path_join(kind->folder, kind->script), *folder = NULL;
    int result = task_file_read(task, name, &text, err);
    if (result > 0 && utf8_valid(buf_text(&text), text.size)) {
        char *path = path_join(json_string(step, "into", ""), kind->script);
        json_set_string(json_set(step, "texts", cJSON_CreateObject()), path, buf_text(&text));
        free(path);
    }
    if (result >= 0)
        result = task_file_find(task, kind->folder, &folder, err);
    json_set_string(step, "folder", folder);
    json_set_string(step, "ignore_file", ".harborignore");
    free(folder);
    free(name);
    buf_release(&text);
    return result;
}

/* The solution is only read for the oracle, so that no other run needs its variables. */
static int add_steps(const struct reader *r, const struct harbor_task *task, cJSON *trial,
                     struct error *err)
{
    const struct list *passed = flag_list(r->arguments, "--pass-env");
    double seconds = json_number(json_get(task->toml, "agent"), "timeout_sec", 0);
    cJSON *step = json_set(trial, "grade", cJSON_CreateObject());
    json_set_bool(step, "on_sandbox", true);
    json_set_bool(step, "needs_reward", true);
    json_set_bool(step, "files_apart", true);
    json_set_number(
        step, "timeout_s",
        json_number(json_get(task->toml, "verifier"), "timeout_sec", DEFAULT_VERIFIER_S));
    if (seconds)
        json_set_number(trial, "seconds", seconds);
    if (add_files(task, &grader, step, err) < 0 || add_run(task, passed, &grader, step, err) < 0)
        return -1;
    if (!flag_text(r->arguments, "--oracle"))
        return 0;
    step = json_set(trial, "solution", cJSON_CreateObject());
    json_set_string(step, "into", SOLUTION_FOLDER);
    if (seconds)
        json_set_number(step, "timeout_s", seconds);
    return add_files(task, &solution, step, err) < 0 ? -1
                                                     : add_run(task, passed, &solution, step, err);
}

static bool is_canary(const char *line, size_t size)
{
    struct buf plain = {0};
    buf_add(&plain, line, size);
    buf_trim(&plain);
    const char *text = buf_text(&plain) + strspn(buf_text(&plain), " \t");
    bool is = strcasestr(text, "canary") &&
              (*text == '#' || (starts_with(text, "<!--") && ends_with(text, "-->")));
    buf_release(&plain);
    return is;
}

/* Benchmarks start with a comment that marks them as not for training. No model is to see it. */
static const char *skip_canary(const char *text)
{
    while (is_canary(text, strcspn(text, "\n"))) {
        text = strchrnul(text, '\n');
        text += *text != '\0';
    }
    while (text[strspn(text, " \t")] == '\n')
        text = strchr(text, '\n') + 1;
    return text;
}

static int add_instruction(const struct harbor_task *task, cJSON *params, struct error *err)
{
    struct buf text = {0};
    int result = task_file_read(task, "instruction.md", &text, err);
    const char *instruction = skip_canary(buf_text(&text));
    if (result >= 0 && spec_check_text(instruction, "task", err) < 0)
        result = task_file_blame(task, "instruction.md", 1, err);
    json_set_string(params, "task", instruction);
    buf_release(&text);
    return result;
}

static int describe_task(struct reader *r, struct harbor_task *task, cJSON *added,
                         struct error *err)
{
    cJSON *trial = json_get(added, "trial");
    if (spec_check_id(json_string(added, "id", ""), err) < 0) {
        error_context(err, "%s", task->shown);
        return -1;
    }
    if (task_toml_read(task, err) < 0 ||
        sandbox_describe(task, flag_list(r->arguments, "--pass-env"),
                         json_set(trial, "sandbox", cJSON_CreateObject()), err) < 0 ||
        add_instruction(task, json_get(added, "params"), err) < 0)
        return -1;
    r->with_artifacts += cJSON_GetArraySize(json_get(task->toml, "artifacts")) > 0;
    return add_steps(r, task, trial, err);
}

/* Continues after an error, so that one command names every task that cannot run. */
static void read_task(struct reader *r, const char *folder, const char *id)
{
    struct error err;
    cJSON *added = eval_tasks_add(r->tasks, id, folder);
    if (!eval_task_is_chosen(r->arguments, id))
        return;
    char *real = realpath(folder, NULL);
    struct harbor_task task = {.shown = folder, .real = or_default(real, folder)};
    r->chosen++;
    if (describe_task(r, &task, added, &err) < 0) {
        if (r->refused++)
            print_error(&r->last);
        r->last = err;
    }
    cJSON_Delete(task.toml);
    free(real);
}

static bool has(const char *folder, const char *name)
{
    return task_file_exists(&(struct harbor_task){.real = folder}, name);
}

/* One that has lost its task.toml must not go unnoticed. */
static bool is_task(const char *folder)
{
    return has(folder, "task.toml") || has(folder, "instruction.md");
}

static int read_tasks_in(struct reader *r, const char *source, struct error *err)
{
    struct list names = {0};
    int fd = open(source, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
    if (fd < 0 || folder_list(fd, &names) < 0)
        result = error_errno(err, "cannot read %s", source);
    close_fd(&fd);
    for (size_t i = 0; i < names.count; i++) {
        char *folder = path_join(source, names.items[i]);
        if (is_task(folder))
            read_task(r, folder, names.items[i]);
        free(folder);
    }
    list_release(&names);
    if (result == 0 && !r->tasks->all->child)
        return error_set(err, ERR_USAGE, "Give a Harbor task's folder, or the folder above those.",
                         "there is no task.toml in %s, or in a folder directly inside it", source);
    return result;
}

static int report_refused(const struct reader *r, struct error *err)
{
    *err = r->last;
    err->kind = ERR_USAGE;
    if (r->chosen == 1)
        return -1;
    print_error(err);
    return error_set(err, ERR_USAGE, "Leave them out with --except, or choose others with --only.",
                     "%zu of the %zu tasks cannot run", r->refused, r->chosen);
}

int harbor_read(struct eval_tasks *tasks, const struct arguments *arguments, const char *source,
                struct error *err)
{
    struct reader reader = {.tasks = tasks, .arguments = arguments};
    char *absolute = path_absolute(NULL, source), *shown = xstrdup(source);
    int result = 0;
    while (strlen(shown) > 1 && ends_with(shown, "/"))
        shown[strlen(shown) - 1] = '\0';
    tasks->folder = path_tidy(absolute);
    if (is_task(shown))
        read_task(&reader, shown, path_name(tasks->folder));
    else
        result = read_tasks_in(&reader, shown, err);
    free(absolute);
    free(shown);
    if (reader.refused)
        return report_refused(&reader, err);
    if (reader.with_artifacts)
        print_text(stderr, "reins: warning: \"artifacts\" are not collected (%zu of the tasks)\n",
                   reader.with_artifacts);
    return result;
}

static void count_not_applied(cJSON *counts, const char *line)
{
    cJSON *row = strstr(line, "\"not applied") ? json_parse_text(line) : NULL;
    const cJSON *warning;
    cJSON_ArrayForEach(warning, json_get(row, "warnings")) {
        const char *text = or_empty(cJSON_GetStringValue(warning));
        if (starts_with(text, "not applied"))
            json_set_number(counts, text, json_number(counts, text, 0) + 1);
    }
    cJSON_Delete(row);
}

void harbor_print_not_applied(const char *out)
{
    char *path = path_join(out, "results.jsonl"), *line = NULL;
    FILE *file = fopen(path, "re");
    cJSON *counts = cJSON_CreateObject(), *count;
    size_t size = 0;
    while (file && getline(&line, &size, file) > 0)
        count_not_applied(counts, line);
    cJSON_ArrayForEach(count, counts)
        print_text(stderr, "reins: warning: %s (%.0f of the trials)\n", count->string,
                   count->valuedouble);
    if (file)
        fclose(file);
    cJSON_Delete(counts);
    free(line);
    free(path);
}
