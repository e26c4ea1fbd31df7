#include "cli/eval/eval.h"

#include <ctype.h>
#include <sys/stat.h>

#include "cli/batch/batch.h"
#include "cli/eval/hiding.h"
#include "cli/eval/step_files.h"
#include "cli/eval/swebench/predictions.h"
#include "cli/ui/batch_progress.h"
#include "overlay/git/repository.h"
#include "store/job/spec.h"

#define MAX_TRIALS 1000000

struct evaluation {
    struct batch batch;
    struct eval_tasks *tasks;
    const struct eval_plan *plan;
};

static void add_to_label(struct buf *label, const char *name)
{
    buf_puts(label, label->size && name ? "+" : "");
    for (const char *at = or_empty(name); *at; at++)
        buf_putc(label, isalnum((unsigned char)*at) || *at == '-' ? *at : '_');
}

int eval_plan_add_run(struct eval_plan *plan, const char *solver, const char *model,
                      const char *agent, struct error *err)
{
    struct buf label = {0};
    const cJSON *other;
    int result = 0;
    add_to_label(&label, solver ? solver : model);
    add_to_label(&label, agent);
    buf_puts(&label, label.size ? "" : "default");
    cJSON_ArrayForEach(other, plan->runs)
        if (streq(json_string(other, "run", ""), label.data))
            result = error_set(err, ERR_USAGE, "Give each --model and --agent once.",
                               "two runs are named %s", label.data);
    cJSON *run = json_push(plan->runs);
    json_set_string(run, "run", label.data);
    json_set_string(run, "model", solver ? solver : model);
    json_set_string(run, "agent", agent ? agent : "default");
    json_set_string(run, "solver", solver);
    json_set_bool(run, "names_model", model && !solver);
    json_set_bool(run, "names_agent", agent);
    buf_release(&label);
    return result;
}

static bool is_chosen(const struct evaluation *e, const cJSON *task)
{
    return eval_task_is_chosen(e->batch.client->arguments, json_string(task, "id", ""));
}

static bool has_oracle(const struct eval_plan *plan)
{
    const cJSON *run;
    cJSON_ArrayForEach(run, plan->runs)
        if (streq(json_string(run, "solver", NULL), "oracle"))
            return true;
    return false;
}

/* A solution leaves this machine only for the oracle. */
static int add_files_of_task(const struct evaluation *e, struct step_files *files, cJSON *task,
                             struct error *err)
{
    cJSON *trial = json_get(task, "trial"), *solution = json_get(trial, "solution");
    if (has_oracle(e->plan) && !solution)
        return error_set(err, ERR_USAGE, "Add one, or leave the task out with --only.",
                         "--oracle needs the task's solution, and it has none");
    cJSON *build = json_get(json_get(trial, "sandbox"), "build");
    if (step_files_add(files, json_get(trial, "grade"), err) < 0 ||
        (build && step_files_add(files, build, err) < 0))
        return -1;
    return has_oracle(e->plan) ? step_files_add(files, solution, err) : 0;
}

static int add_files(const struct evaluation *e, struct error *err)
{
    struct step_files files;
    int result = 0;
    step_files_open(&files, e->batch.client);
    for (cJSON *task = e->tasks->all->child; task && result == 0; task = task->next) {
        result = is_chosen(e, task) ? add_files_of_task(e, &files, task, err) : 0;
        if (result < 0)
            error_context(err, "%s", json_string(task, "place", ""));
    }
    if (result == 0)
        result = step_files_finish(&files, err);
    step_files_release(&files);
    return result;
}

/* Otherwise a wrong ref would be found only when its trial starts. A bare name may be that of a
 * server's project. */
static int check_ref(const struct evaluation *e, const cJSON *params, struct error *err)
{
    const char *ref = json_string(params, "ref", NULL);
    if (!ref || (e->batch.client->server && !strchr(json_string(params, "project", ""), '/')))
        return 0;
    struct stat status;
    char *project = eval_find_project(e->tasks, e->batch.client, params);
    bool is_folder = project && stat(project, &status) == 0 && S_ISDIR(status.st_mode);
    int result = is_folder ? repository_check_ref(project, ref, err) : 0;
    free(project);
    return result;
}

static int check_refs(const struct evaluation *e, struct error *err)
{
    const cJSON *task;
    cJSON_ArrayForEach(task, e->tasks->all) {
        if (is_chosen(e, task) && check_ref(e, json_get(task, "params"), err) < 0) {
            error_context(err, "%s", json_string(task, "place", ""));
            return -1;
        }
    }
    return 0;
}

static cJSON *params_of_run(const cJSON *task, const cJSON *run)
{
    cJSON *params = cJSON_Duplicate(json_get(task, "params"), true);
    cJSON *trial = json_set(params, "trial", cJSON_Duplicate(json_get(task, "trial"), true));
    const char *solver = json_string(run, "solver", NULL);
    json_set_string(params, "place", json_string(task, "place", ""));
    if (solver)
        json_set_string(trial, "solver", solver);
    if (!streq(solver, "oracle"))
        cJSON_DeleteItemFromObjectCaseSensitive(trial, "solution");
    if (json_bool(run, "names_model", false))
        json_set_string(params, "model", json_string(run, "model", ""));
    if (json_bool(run, "names_agent", false))
        json_set_string(params, "agent", json_string(run, "agent", ""));
    return params;
}

static char *describe_trial(const cJSON *task, const cJSON *run, size_t sample)
{
    struct buf members = {0};
    buf_puts(&members, "\"task_id\":");
    json_quote(&members, json_string(task, "id", ""));
    buf_printf(&members, ",\"sample\":%zu,\"run\":", sample);
    json_quote(&members, json_string(run, "run", ""));
    return buf_detach(&members);
}

/* A label has no dot, so no two trials have the same id. */
static int add_samples(struct evaluation *e, const cJSON *task, const cJSON *run, struct error *err)
{
    cJSON *params = params_of_run(task, run);
    int result = 0;
    for (size_t sample = 1; result == 0 && sample <= e->plan->samples; sample++) {
        char *id =
            xformat("%s.%s.%zu", json_string(task, "id", ""), json_string(run, "run", ""), sample);
        json_set_string(params, "id", id);
        result = spec_check_id(id, err);
        struct batch_line *line =
            batch_file_add(&e->batch.file, id, is_chosen(e, task) ? params : NULL);
        line->trial = describe_trial(task, run, sample);
        free(id);
    }
    cJSON_Delete(params);
    if (result < 0)
        error_context(err, "%s", json_string(task, "place", ""));
    return result;
}

static int add_trials(struct evaluation *e, struct error *err)
{
    const cJSON *task, *run;
    if ((double)cJSON_GetArraySize(e->tasks->all) * cJSON_GetArraySize(e->plan->runs) *
            (double)e->plan->samples >
        MAX_TRIALS)
        return error_set(err, ERR_USAGE, "Use fewer samples or runs.",
                         "an evaluation has at most 1,000,000 trials");
    e->batch.file.folder = xstrdup(e->tasks->folder);
    cJSON_ArrayForEach(task, e->tasks->all)
        cJSON_ArrayForEach(run, e->plan->runs)
            if (add_samples(e, task, run, err) < 0)
                return -1;
    return 0;
}

/* The others would ask a model. */
static int choose_only_ended(struct batch *batch, struct error *err)
{
    struct map ended = {0};
    const cJSON *job;
    cJSON *stored = batch_fetch(batch, false, err);
    if (!stored)
        return -1;
    cJSON_ArrayForEach(job, json_get(stored, "jobs"))
        if (job_status_is_final(job_status_get(job)) || json_bool(job, "is_regrading", false))
            map_add(&ended, json_string(job, "id", ""));
    for (size_t i = 0; i < batch->file.count; i++) {
        struct batch_line *line = &batch->file.lines[i];
        line->is_chosen &= map_get(&ended, line->id) != NULL;
        line->stage = line->is_chosen ? line->stage : LINE_FINISHED;
    }
    map_release(&ended, NULL);
    cJSON_Delete(stored);
    if (batch_tally(&batch->file).jobs)
        return 0;
    batch_remove_unused_folder(batch);
    return error_set(err, ERR_USAGE,
                     "Give the --out, --model, --agent and --samples of the earlier command.",
                     "there is no finished trial to grade again");
}

/* A run that names no model has that of its first trial's result. */
static void name_models(const struct evaluation *e)
{
    cJSON *run;
    size_t first = 0, stride = (size_t)cJSON_GetArraySize(e->plan->runs) * e->plan->samples;
    cJSON_ArrayForEach(run, e->plan->runs) {
        for (size_t i = first; !json_get(run, "model") && i < e->batch.file.count; i += stride)
            if (*or_empty(e->batch.file.lines[i].model))
                json_set_string(run, "model", e->batch.file.lines[i].model);
        first += e->plan->samples;
    }
}

static int choose_exit_code(const struct batch *batch)
{
    struct batch_tally tally = batch_tally(&batch->file);
    if (tally.parked + tally.queued + tally.running)
        return EXIT_PARKED;
    return tally.graded == tally.jobs && !batch->has_unwritten ? EXIT_DONE : EXIT_FAILED;
}

static int prepare(struct evaluation *e, struct client *client, struct error *err)
{
    struct batch *batch = &e->batch;
    if (batch_init(batch, client, err) < 0)
        return -1;
    cJSON_DeleteItemFromObjectCaseSensitive(batch->defaults, "model");
    cJSON_DeleteItemFromObjectCaseSensitive(batch->defaults, "agent");
    batch->regrades = flag_text(client->arguments, "--regrade");
    if (eval_hide_private_files(e->tasks, e->plan->runs, client, err) < 0 ||
        check_refs(e, err) < 0 || add_files(e, err) < 0 || add_trials(e, err) < 0 ||
        batch_lock_folder(batch, err) < 0)
        return -1;
    return batch->regrades ? choose_only_ended(batch, err) : 0;
}

int eval_run(struct client *client, struct eval_tasks *tasks, struct eval_plan *plan,
             struct error *err)
{
    struct evaluation e = {.tasks = tasks, .plan = plan};
    int code = -1;
    if (prepare(&e, client, err) == 0 && batch_run(&e.batch, err) == 0) {
        name_models(&e);
        code = choose_exit_code(&e.batch);
        batch_print_waiting(&e.batch, stderr);
        if (swebench_predictions_write(&e.batch, tasks, plan, err) < 0)
            code = -1;
    }
    batch_close(&e.batch);
    return code;
}
