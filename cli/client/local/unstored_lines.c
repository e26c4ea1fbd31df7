#include "cli/client/local/unstored_lines.h"

#include "store/batches.h"

/* The running jobs cannot write their logs during a transaction. */
#define LINES_PER_WRITE 100

struct store_work {
    struct store *store;
    const struct config *config;
    struct batch_record record;
    struct batch_change changes[LINES_PER_WRITE];
    size_t count;
    cJSON *summaries; /* of the stored jobs, by id */
};

static void release_work(void *body)
{
    struct store_work *work = body;
    for (size_t i = 0; i < work->count; i++) {
        free(work->changes[i].id);
        free(work->changes[i].spec);
    }
    batch_record_release(&work->record);
    cJSON_Delete(work->summaries);
}

const struct topic unstored_lines_topic = {"store a batch's lines", release_work};

static void keep_summary(void *summaries, const struct batch_job *job)
{
    json_set(summaries, job->id, json_parse_text(job->summary));
}

static int store_lines(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct store_work *work = body;
    int result = batches_write(work->store, work->config, &work->record, work->changes, work->count,
                               NULL, err);
    for (size_t i = 0; result == 0 && i < work->count; i++)
        result = batches_get_job(work->store, &work->record, work->changes[i].id, keep_summary,
                                 work->summaries, err);
    return result;
}

void unstored_lines_store_more(struct unstored_lines *lines)
{
    const struct list *ids = &lines->caller->batch_unstored;
    struct context *context = &lines->batch->client->context;
    if (lines->stored == ids->count)
        return;
    struct store_work *work = NEW(struct store_work);
    work->store = context->services.store;
    work->config = lines->caller->config;
    work->record = (struct batch_record){.key = xstrdup(lines->batch->name),
                                         .slots = (int64_t)lines->batch->slots,
                                         .usd = lines->usd};
    work->count = MIN(ids->count - lines->stored, LINES_PER_WRITE);
    work->summaries = cJSON_CreateObject();
    for (size_t i = 0; i < work->count; i++) {
        const char *id = ids->items[lines->stored + i];
        work->changes[i] =
            (struct batch_change){.action = BATCH_CREATE,
                                  .id = xstrdup(id),
                                  .spec = xstrdup(map_get(&lines->caller->batch_specs, id))};
    }
    lines->is_storing = true;
    actor_work(context->self, LANE_STORE, &unstored_lines_topic, work, store_lines);
}

void unstored_lines_on_stored(struct unstored_lines *lines, const struct message *reply)
{
    const struct store_work *work = reply->body;
    lines->is_storing = false;
    if (reply->err) {
        lines->has_failed = true;
        lines->failure = *reply->err;
        error_context(&lines->failure, "cannot store the batch's later lines");
        return;
    }
    const cJSON *summary;
    cJSON_ArrayForEach(summary, work->summaries) {
        struct batch_line *line = batch_file_find(&lines->batch->file, summary->string);
        string_set(&line->model, json_string(summary, "model", ""));
        line->is_priced = json_get(json_get(summary, "usage"), "usd") != NULL;
    }
    lines->stored += work->count;
    unstored_lines_store_more(lines);
}

size_t unstored_lines_first(const struct unstored_lines *lines)
{
    const struct list *ids = &lines->caller->batch_unstored;
    const struct batch_file *file = &lines->batch->file;
    if (lines->stored == ids->count)
        return file->count;
    return (size_t)(batch_file_find(file, ids->items[lines->stored]) - file->lines);
}
