#include "cli/eval/swebench/predictions.h"

#include "base/file.h"
#include "base/path.h"
#include "cli/batch/results.h"

struct predictions {
    const struct batch *batch;
    const struct eval_tasks *tasks;
    size_t trials_per_task;
};

static int add_trial(struct buf *text, const struct batch *batch, const struct batch_line *line,
                     const char *instance, const char *run, struct error *err)
{
    if (!instance || !line->result || !job_status_is_final(line->status))
        return 0;
    char *folder = path_join(batch->client->out, line->id);
    int result = batch_add_prediction(text, folder, instance, run, err);
    buf_putc(text, '\n');
    free(folder);
    return result;
}

/* `index` is that of the first task's line. */
static int write_sample(const struct predictions *p, const char *run, size_t sample, size_t index,
                        struct error *err)
{
    struct buf text = {0};
    char *folder = path_join(p->batch->client->out, "predictions");
    char *path = xformat("%s/%s.%zu.jsonl", folder, run, sample);
    int result = folder_make(folder, 0777, err);
    for (const cJSON *task = p->tasks->all->child; task && result == 0; task = task->next) {
        result = add_trial(&text, p->batch, &p->batch->file.lines[index],
                           json_string(task, "instance_id", NULL), run, err);
        index += p->trials_per_task;
    }
    if (result == 0)
        result = file_replace(path, 0666, buf_text(&text), text.size, err);
    buf_release(&text);
    free(folder);
    free(path);
    return result;
}

static bool has_rows(const struct eval_tasks *tasks)
{
    const cJSON *task;
    cJSON_ArrayForEach(task, tasks->all)
        if (json_get(task, "instance_id"))
            return true;
    return false;
}

int swebench_predictions_write(const struct batch *batch, const struct eval_tasks *tasks,
                               const struct eval_plan *plan, struct error *err)
{
    struct predictions p = {batch, tasks, (size_t)cJSON_GetArraySize(plan->runs) * plan->samples};
    const cJSON *run;
    size_t index = 0;
    if (!has_rows(tasks))
        return 0;
    cJSON_ArrayForEach(run, plan->runs)
        for (size_t sample = 1; sample <= plan->samples; sample++)
            if (write_sample(&p, json_string(run, "run", ""), sample, index++, err) < 0)
                return -1;
    return 0;
}
