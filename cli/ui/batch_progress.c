#include "cli/ui/batch_progress.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/ui/transcript.h"
#include "store/job/checks.h"

struct batch_tally batch_tally(const struct batch_file *file)
{
    struct batch_tally tally = {0};
    for (size_t i = 0; i < file->count; i++) {
        const char *status = file->lines[i].status;
        tally.usd += file->lines[i].usd;
        tally.priced |= file->lines[i].priced || file->lines[i].usd > 0;
        if (!file->lines[i].chosen)
            continue;
        tally.jobs++;
        ++*(streq(status, "done")      ? &tally.done
            : streq(status, "parked")  ? &tally.parked
            : streq(status, "running") ? &tally.running
            : streq(status, "queued")  ? &tally.queued
                                       : &tally.failed);
    }
    return tally;
}

/* Without a price the cost is unknown, which is not the same as free. */
static void add_cost(struct buf *out, const struct batch_tally *tally)
{
    if (tally->priced)
        buf_printf(out, ", $%.2f", tally->usd);
}

void batch_progress_line(struct buf *out, const struct batch_tally *tally, size_t worked,
                         double seconds)
{
    size_t left = tally->running + tally->queued;
    buf_printf(out, "%zu of %zu done, %zu failed, %zu running", tally->done, tally->jobs,
               tally->failed, tally->running);
    if (tally->parked)
        buf_printf(out, ", %zu parked", tally->parked);
    add_cost(out, tally);
    double time = worked ? seconds / (double)worked * (double)left : 0;
    if (time > 0)
        buf_printf(out, time < 120 ? ", about %.0f s left" : ", about %.0f min left",
                   time < 120 ? time + 0.5 : time / 60);
}

static void add_row(struct buf *out, const struct batch_line *line, int width)
{
    cJSON *result = json_parse_text(line->result);
    const cJSON *usd = json_get(json_get(result, "usage"), "usd");
    char *status = xformat("%-12s", line->status);
    buf_printf(out, "%-*s  ", width, line->id);
    transcript_styled(out, wants_colour(STDOUT_FILENO), streq(line->status, "done") ? "32" : "31",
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
    cJSON_Delete(result);
}

void batch_print_table(const struct batch_file *file, const char *folder)
{
    struct buf out = {0};
    struct batch_tally tally = batch_tally(file);
    int width = 2;
    for (size_t i = 0; i < file->count; i++)
        width = MAX(width, file->lines[i].chosen ? (int)strlen(file->lines[i].id) : 0);
    buf_printf(&out, "%-*s  %-12s  TURNS  FILES  SECONDS      USD  CHECK       REASON\n", width,
               "ID", "STATUS");
    for (size_t i = 0; i < file->count; i++)
        if (file->lines[i].chosen)
            add_row(&out, &file->lines[i], width);
    buf_printf(&out, "\n%zu of %zu done, %zu failed", tally.done, tally.jobs, tally.failed);
    add_cost(&out, &tally);
    buf_printf(&out, ". The results are in %s\n", folder);
    if (tally.running)
        buf_printf(&out, "%zu go on running on the server; the same command collects them.\n",
                   tally.running);
    if (tally.parked + tally.queued)
        buf_printf(&out, "%zu waiting; the same command goes on from here.\n",
                   tally.parked + tally.queued);
    print_buf(&out);
}

void batch_print_json(const struct batch_file *file)
{
    struct batch_tally tally = batch_tally(file);
    cJSON *root = cJSON_CreateObject(), *jobs = json_set(root, "jobs", cJSON_CreateArray());
    for (size_t i = 0; i < file->count; i++)
        if (file->lines[i].chosen)
            cJSON_AddItemToArray(jobs, cJSON_CreateRaw(file->lines[i].result));
    json_set_number(root, "done", (double)tally.done);
    json_set_number(root, "failed", (double)tally.failed);
    json_set_number(root, "parked", (double)tally.parked);
    json_set_number(root, "queued", (double)tally.queued);
    json_set(root, "usd", tally.priced ? cJSON_CreateNumber(tally.usd) : NULL);
    print_json(root);
    cJSON_Delete(root);
}
