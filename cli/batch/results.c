#include "cli/batch/results.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/archive.h"
#include "overlay/patch.h"
#include "store/job/usage.h"

static void release_results(void *body)
{
    struct batch_results *results = body;
    free(results->folder);
    list_release(&results->ids);
    list_release(&results->models);
    list_release(&results->lines);
}

const struct topic batch_results_topic = {"save results", release_results};

static void quote_or_null(struct buf *out, const char *text)
{
    if (text)
        json_quote(out, text);
    else
        buf_puts(out, "null");
}

static char *job_result_text(const struct batch_line *line)
{
    if (line->result)
        return xstrdup(line->result);
    /* This runs on the loop for thousands of queued lines, so it builds no JSON tree. */
    struct buf text = {0};
    buf_puts(&text, "{\"id\":");
    json_quote(&text, line->id);
    buf_puts(&text, ",\"status\":");
    quote_or_null(&text, job_status_name(line->status));
    buf_puts(&text, ",\"reason\":");
    quote_or_null(&text, line->reason);
    buf_puts(&text, ",\"answer\":null,\"turns\":0,"
                    "\"usage\":{\"input\":0,\"cached\":0,\"output\":0,\"usd\":null},"
                    "\"changed\":[],\"left_out\":[],\"model\":");
    json_quote(&text, or_empty(line->model));
    buf_puts(&text, ",\"seconds\":0,\"attempt\":0,\"base_commit\":null,\"pr_url\":null,"
                    "\"check\":null,\"warnings\":[]}");
    return buf_detach(&text);
}

char *batch_line_result_text(const struct batch_line *line)
{
    char *result = job_result_text(line);
    if (!line->trial)
        return result;
    char *text =
        xformat("{%s,%s%s", line->trial, line->result ? "" : "\"reward\":null,", result + 1);
    free(result);
    return text;
}

void batch_line_set_result(struct batch_line *line, const cJSON *result)
{
    free(line->result);
    line->result = json_text(result);
    line->status = job_status_get(result);
    line->has_reward = cJSON_IsNumber(json_get(result, "reward"));
    line->reward = json_number(result, "reward", 0);
}

void batch_line_set_status(struct batch_line *line, enum job_status status, const char *reason)
{
    string_set(&line->result, NULL);
    string_set(&line->reason, reason);
    line->status = status;
    line->has_reward = false;
}

void batch_line_read_result(struct batch_line *line, const char *folder)
{
    struct buf text = {0};
    char *path = xformat("%s/%s/result.json", folder, line->id);
    file_read_at(AT_FDCWD, path, O_NONBLOCK, GIB, &text);
    cJSON *result = json_parse(buf_text(&text), text.size);
    if (job_status_get(result) != JOB_UNKNOWN)
        batch_line_set_result(line, result);
    cJSON_Delete(result);
    buf_release(&text);
    free(path);
}

struct batch_results *batch_results_gather(const struct batch_file *file, const char *folder)
{
    struct batch_results *results = NEW(struct batch_results);
    results->folder = xstrdup(folder);
    for (size_t i = 0; i < file->count; i++) {
        const struct batch_line *line = &file->lines[i];
        if (!line->is_chosen && !line->has_job)
            continue;
        results->has_trials |= line->trial != NULL;
        list_add(&results->ids, line->id);
        list_add(&results->models, line->model ? line->model : "");
        list_take(&results->lines, batch_line_result_text(line));
    }
    return results;
}

/* A JSON string cannot carry bytes that are not UTF-8; such files go as binary hunks instead. */
static int remake_as_text(const char *folder, struct buf *patch, struct error *err)
{
    struct overlay overlay;
    struct memory_blobs pool;
    char *zip = path_join(folder, "overlay.zip");
    memory_blobs_init(&pool);
    buf_resize(patch, 0);
    int result = archive_read(zip, &overlay, &pool, err);
    if (result == 0)
        result = patch_text(patch, &overlay, &pool.blobs, true, NULL, err);
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    free(zip);
    return result;
}

int batch_add_prediction(struct buf *out, const char *folder, const char *id, const char *model,
                         struct error *err)
{
    struct buf patch = {0};
    char *path = path_join(folder, "changes.patch");
    file_read_at(AT_FDCWD, path, O_NONBLOCK, 4 * GIB, &patch);
    bool is_text =
        strlen(buf_text(&patch)) == patch.size && utf8_valid(buf_text(&patch), patch.size);
    int result = is_text ? 0 : remake_as_text(folder, &patch, err);
    buf_puts(out, "{\"instance_id\":");
    json_quote(out, id);
    buf_puts(out, ",\"model_name_or_path\":");
    json_quote(out, model);
    buf_puts(out, ",\"model_patch\":");
    json_quote(out, buf_text(&patch));
    buf_putc(out, '}');
    buf_release(&patch);
    free(path);
    return result;
}

static int add_prediction(struct buf *out, const struct batch_results *results, size_t index,
                          struct error *err)
{
    const char *id = results->ids.items[index];
    char *folder = path_join(results->folder, id);
    int result = batch_add_prediction(out, folder, id, results->models.items[index], err);
    free(folder);
    return result;
}

static int write_file(const struct batch_results *results, const char *name, bool predictions,
                      struct error *err)
{
    struct draft draft;
    struct buf line = {0};
    char *path = path_join(results->folder, name);
    int result = draft_open(&draft, path, 0666, err);
    for (size_t i = 0; result == 0 && i < results->ids.count; i++) {
        buf_resize(&line, 0);
        if (predictions)
            result = add_prediction(&line, results, i, err);
        else
            buf_puts(&line, results->lines.items[i]);
        buf_putc(&line, '\n');
        if (result == 0 && file_write_all(draft.fd, line.data, line.size) < 0)
            result = error_errno(err, "cannot write %s", path);
    }
    if (result == 0)
        result = draft_commit(&draft, err);
    draft_discard(&draft);
    buf_release(&line);
    free(path);
    return result;
}

int batch_results_write(void *results, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    if (write_file(results, "results.jsonl", false, err) < 0)
        return -1;
    if (((const struct batch_results *)results)->has_trials)
        return 0;
    return write_file(results, "predictions.jsonl", true, err);
}
