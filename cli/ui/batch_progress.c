#include "cli/ui/batch_progress.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/batch/results.h"
#include "cli/command.h"
#include "cli/ui/console.h"
#include "cli/ui/job_report.h"
#include "cli/ui/transcript.h"
#include "store/job/checks.h"

static void count_status(struct batch_tally *tally, enum job_status status)
{
    switch (status) {
    case JOB_DONE:
        tally->done++;
        break;
    case JOB_PARKED:
        tally->parked++;
        break;
    case JOB_RUNNING:
        tally->running++;
        break;
    case JOB_QUEUED:
        tally->queued++;
        break;
    case JOB_FAILED:
    case JOB_LIMIT:
    case JOB_CHECK_FAILED:
    case JOB_CANCELLED:
    case JOB_UNKNOWN:
        tally->failed++;
        break;
    }
}

struct batch_tally batch_tally(const struct batch_file *file)
{
    struct batch_tally tally = {.usd = file->usd, .priced = file->usd > 0};
    for (size_t i = 0; i < file->count; i++) {
        const struct batch_line *line = &file->lines[i];
        tally.priced |= line->is_priced;
        if (!line->is_chosen)
            continue;
        tally.jobs++;
        tally.trials += line->trial != NULL;
        tally.graded += line->has_reward;
        tally.reward_sum += line->has_reward ? line->reward : 0;
        count_status(&tally, line->status);
    }
    return tally;
}

/* Without a price the cost is unknown, which is not the same as free. */
static void add_cost(struct buf *out, const struct batch_tally *tally)
{
    if (tally->priced)
        buf_printf(out, ", $%.2f", tally->usd);
}

static void add_rewards(struct buf *out, const struct batch_tally *tally)
{
    size_t ungraded = tally->done + tally->failed - tally->graded;
    buf_printf(out, "%zu of %zu graded", tally->graded, tally->jobs);
    if (tally->graded)
        buf_printf(out, ", mean reward %.2f", tally->reward_sum / (double)tally->graded);
    if (ungraded)
        buf_printf(out, ", %zu without a reward", ungraded);
}

void batch_progress_line(struct buf *out, const struct batch_tally *tally, size_t worked,
                         double seconds)
{
    size_t left = tally->running + tally->queued;
    if (tally->trials)
        add_rewards(out, tally);
    else
        buf_printf(out, "%zu of %zu done, %zu failed", tally->done, tally->jobs, tally->failed);
    buf_printf(out, ", %zu running", tally->running);
    if (tally->parked)
        buf_printf(out, ", %zu parked", tally->parked);
    add_cost(out, tally);
    double time = worked ? seconds / (double)worked * (double)left : 0;
    if (time >= 120)
        buf_printf(out, ", about %.0f min left", time / 60);
    else if (time > 0)
        buf_printf(out, ", about %.0f s left", time + 0.5);
}

static void add_row(struct buf *out, const struct batch_line *line, int width)
{
    char *text = batch_line_result_text(line);
    cJSON *result = json_parse_text(text);
    const cJSON *usd = json_get(json_get(result, "usage"), "usd");
    char *status = xformat("%-12s", job_status_name(line->status));
    buf_printf(out, "%-*s  ", width, line->id);
    transcript_styled(out, wants_colour(STDOUT_FILENO), line->status == JOB_DONE ? "32" : "31",
                      status);
    buf_printf(out, "  %5d  %5d  %7.1f  ", (int)json_count(result, "turns", 0),
               cJSON_GetArraySize(json_get(result, "changed")), json_number(result, "seconds", 0));
    if (usd)
        buf_printf(out, "%7.2f  ", usd->valuedouble);
    else
        buf_printf(out, "%7s  ", "-");
    buf_printf(out, "%-10s  ", checks_outcome(result));
    text_one_line(out, json_string(result, "reason", ""), 200);
    buf_trim(out);
    buf_putc(out, '\n');
    free(status);
    free(text);
    cJSON_Delete(result);
}

void batch_print_table(const struct batch *batch)
{
    const struct batch_file *file = &batch->file;
    const struct arguments *arguments = batch->client->arguments;
    struct buf out = {0};
    struct batch_tally tally = batch_tally(file);
    int width = 2;
    for (size_t i = 0; i < file->count; i++)
        width = MAX(width, file->lines[i].is_chosen ? (int)strlen(file->lines[i].id) : 0);
    buf_printf(&out, "%-*s  %-12s  TURNS  FILES  SECONDS      USD  CHECK       REASON\n", width,
               "ID", "STATUS");
    for (size_t i = 0; i < file->count; i++)
        if (file->lines[i].is_chosen)
            add_row(&out, &file->lines[i], width);
    buf_printf(&out, "\n%zu of %zu done, %zu failed", tally.done, tally.jobs, tally.failed);
    add_cost(&out, &tally);
    buf_printf(&out, ". The results are in %s\n", flag_text(arguments, "--out"));
    print_buf(&out);
    batch_print_waiting(batch, stdout);
}

void batch_print_waiting(const struct batch *batch, FILE *to)
{
    const struct batch_file *file = &batch->file;
    const struct arguments *arguments = batch->client->arguments;
    struct batch_tally tally = batch_tally(file);
    struct buf out = {0};
    size_t on_server = 0;
    for (size_t i = 0; batch->client->server && i < file->count; i++)
        on_server +=
            file->lines[i].stage == LINE_SUBMITTED && job_status_is_active(file->lines[i].status);
    size_t waiting = tally.running + tally.parked + tally.queued - on_server;
    if (on_server) {
        buf_printf(&out, "%zu continue on the server; the same command collects them.\n",
                   on_server);
        buf_puts(&out, "To cancel:    ");
        job_report_add_command(&out, arguments, "cancel", batch->name);
    }
    if (waiting)
        buf_printf(&out, "%zu waiting; the same command resumes them.\n", waiting);
    print_text(to, "%s", buf_text(&out));
    buf_release(&out);
}

void batch_print_json(const struct batch_file *file)
{
    struct batch_tally tally = batch_tally(file);
    cJSON *root = cJSON_CreateObject(), *jobs = json_set(root, "jobs", cJSON_CreateArray());
    for (size_t i = 0; i < file->count; i++) {
        if (!file->lines[i].is_chosen)
            continue;
        char *text = batch_line_result_text(&file->lines[i]);
        cJSON_AddItemToArray(jobs, cJSON_CreateRaw(text));
        free(text);
    }
    json_set_number(root, job_status_name(JOB_DONE), (double)tally.done);
    json_set_number(root, job_status_name(JOB_FAILED), (double)tally.failed);
    json_set_number(root, job_status_name(JOB_PARKED), (double)tally.parked);
    json_set_number(root, job_status_name(JOB_QUEUED), (double)tally.queued);
    json_set(root, "usd", tally.priced ? cJSON_CreateNumber(tally.usd) : NULL);
    print_json(root);
    cJSON_Delete(root);
}
