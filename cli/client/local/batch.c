/* Runs a batch's jobs in this process. Each job writes its own files. */
#include "cli/batch/batch.h"

#include <stdio.h>

#include "actors/budget/budget.h"
#include "actors/events/subscription.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/batch/results.h"
#include "cli/client/local/internal.h"
#include "cli/client/local/unstored_lines.h"
#include "cli/confine/confinement.h"
#include "store/batches.h"

/* The events that show that a job has begun, cost money, or warn. */
#define PROGRESS_EVENTS                                                                            \
    (EVENT_BIT(EVENT_START) | EVENT_BIT(EVENT_RESUME) | EVENT_BIT(EVENT_PROMPT) |                  \
     EVENT_BIT(EVENT_REPLY) | EVENT_BIT(EVENT_SPEND) | EVENT_BIT(EVENT_COMPACT) |                  \
     EVENT_BIT(EVENT_TROUBLE))

struct batch_run {
    struct batch *batch;
    struct context *context;
    struct local_caller *caller;
    struct batch_record record;
    struct unstored_lines unstored;
    actor_id scheduler, budget, subscription;
    size_t next;      /* the first line that the scheduler has not had */
    size_t requested; /* jobs that the scheduler has now */
    bool is_stopping, is_following;
};

static const struct topic tick_timer = {"tick", NULL};

static int start_actors(struct batch_run *run, struct error *err)
{
    struct context *context = run->context;
    MAP_EACH(item, &run->caller->batch_specs) {
        struct job_spec *spec = job_spec_from_text(item->value);
        confinement_add_spec(context, spec);
        job_spec_free(spec);
    }
    struct batch_record stored = {0};
    int result = batches_get(context->services.store, run->record.key, &stored, err);
    if (result == 0 && stored.usd > 0)
        run->budget = budget_spawn_for_batch(context->self, context->services.store, &stored);
    run->unstored =
        (struct unstored_lines){.batch = run->batch, .caller = run->caller, .usd = stored.usd};
    batch_record_release(&stored);
    if (result < 0)
        return -1;
    run->scheduler = context_serve_jobs(context, (size_t)run->batch->slots, err);
    if (!run->scheduler)
        return -1;
    run->subscription = subscription_open(
        context->self, context->services.bus,
        &(struct subscription_options){.key = ALL_JOBS, .types = PROGRESS_EVENTS});
    subscription_next(context->self, run->subscription);
    run->is_following = true;
    return 0;
}

static void request_job(struct batch_run *run, const struct batch_line *line)
{
    const char *out = run->batch->client->out;
    char *spec = map_remove(&run->caller->batch_specs, line->id);
    struct job_request *request = NEW(struct job_request);
    *request =
        (struct job_request){.key = batch_job_key(&run->record, line->id),
                             .spec = job_spec_from_text(spec),
                             .clone_url = map_remove(&run->caller->batch_clone_urls, line->id),
                             .out = path_join(out, line->id),
                             .skip = xstrdup(out),
                             .options = {.files = JOB_FILES_REFRESH,
                                         .must_exist = true,
                                         .resumes_after_budget = !run->batch->regrades}};
    budget_chain_add(&request->budgets, run->budget);
    list_extend(&request->retry, &run->batch->retry);
    actor_ask(run->context->self, run->scheduler, &job_run, request);
    run->requested++;
    free(spec);
}

/* The scheduler gets a few more than can run, so that it always has the next. */
static void request_more(struct batch_run *run)
{
    const struct batch_file *file = &run->batch->file;
    size_t max = 2 * (size_t)run->batch->slots, end = unstored_lines_first(&run->unstored);
    for (; !run->is_stopping && run->next < end && run->requested < max; run->next++)
        if (file->lines[run->next].stage == LINE_SUBMITTED)
            request_job(run, &file->lines[run->next]);
}

/* A subagent's events count for the job that started it. */
static void on_event(struct batch_run *run, const struct job_event *event)
{
    char *key = job_key_root(event->key);
    struct batch_line *line = batch_file_find(&run->batch->file, job_id_of(key));
    free(key);
    if (!line)
        return;
    run->batch->file.usd += event->event.usd;
    /* A job's last events can arrive after its result. */
    if (line->stage == LINE_SUBMITTED)
        batch_line_set_status(line, JOB_RUNNING, NULL);
    if (event->event.type == EVENT_TROUBLE) {
        cJSON *data = json_parse_text(event->event.data);
        batch_say(run->batch, line, "warning", json_string(data, "text", ""));
        cJSON_Delete(data);
    }
}

static void on_page(struct batch_run *run, const struct message *reply)
{
    const struct event_page *page = reply->body;
    for (size_t i = 0; i < page->count; i++)
        on_event(run, &page->events[i]);
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "cannot follow the batch's progress");
    run->is_following = !reply->err && !page->is_last;
    if (run->is_following)
        subscription_next(run->context->self, run->subscription);
}

static void note_refusal(struct batch *b, struct batch_line *line, const struct error *err)
{
    char *reason = error_text(err);
    if (err->kind != ERR_CANCELLED && err->kind != ERR_UNAVAILABLE && err->kind != ERR_BUSY) {
        batch_line_set_status(line, JOB_FAILED, reason);
        batch_say(b, line, job_status_name(JOB_FAILED), reason);
    } else if (job_status_is_active(line->status)) {
        batch_line_set_status(line, JOB_QUEUED, reason);
    }
    free(reason);
}

static void note_result(struct batch *b, struct batch_line *line, const struct job_request *request)
{
    batch_line_set_result(line, request->result);
    b->worked += request->did_work;
    b->has_unwritten |= request->unwritten != NULL;
    if (request->unwritten)
        batch_say(b, line, "its files were not written", request->unwritten);
    if (request->did_work)
        batch_say_result(b, line, request->result);
}

static void on_job_stopped(struct batch_run *run, const struct message *reply)
{
    const struct job_request *request = reply->body;
    struct batch_line *line = batch_file_find(&run->batch->file, job_id_of(request->key));
    run->requested--;
    line->stage = LINE_FINISHED;
    if (reply->err)
        note_refusal(run->batch, line, reply->err);
    else
        note_result(run->batch, line, request);
}

static void stop(struct batch_run *run)
{
    struct job_stop *stop = NEW(struct job_stop);
    snprintf(stop->reason, sizeof stop->reason, "the batch was stopped by SIG%s",
             sigabbrev_np(run->context->signal));
    actor_tell(run->context->self, run->scheduler, &job_stop, stop);
    run->is_stopping = true;
}

static void tick(struct batch_run *run)
{
    batch_tick(run->batch);
    actor_timer(run->context->self, &tick_timer, BATCH_TICK_S);
}

static bool has_work(const struct batch_run *run)
{
    return run->requested || run->unstored.is_storing;
}

/* A batch that is stopped still stores all its lines, so that they can be listed and resumed. */
static void run_all(struct batch_run *run)
{
    tick(run);
    unstored_lines_store_more(&run->unstored);
    for (request_more(run); has_work(run) || run->is_following || run->batch->is_saving;
         request_more(run)) {
        if (!has_work(run))
            subscription_finish(run->context->self, run->subscription);
        struct message *message = context_await(run->context);
        if (message->topic == &subscription_page)
            on_page(run, message);
        else if (message->topic == &job_run)
            on_job_stopped(run, message);
        else if (message->topic == &context_signal)
            stop(run);
        else if (message->topic == &tick_timer)
            tick(run);
        else if (message->topic == &batch_results_topic)
            batch_on_saved(run->batch, message->err);
        else if (message->topic == &unstored_lines_topic)
            unstored_lines_on_stored(&run->unstored, message);
        message_free(message);
    }
    actor_timer(run->context->self, &tick_timer, -1);
    actor_stop(run->subscription);
    context_settle(run->context);
}

int local_attend_batch(struct client *client, struct batch *batch, struct error *err)
{
    struct batch_run run = {.batch = batch,
                            .context = &client->context,
                            .caller = &local_client_of(client)->caller,
                            .record = {.key = batch->name}};
    if (start_actors(&run, err) < 0)
        return -1;
    /* The lock only tells other commands that the queued lines will run. */
    struct store *store = client->context.services.store;
    char *lock = batch_job_key(&run.record, "");
    bool is_locked = store_lock(store, lock);
    run_all(&run);
    if (is_locked)
        store_unlock(store, lock);
    free(lock);
    if (run.unstored.has_failed) {
        *err = run.unstored.failure;
        return -1;
    }
    /* Other processes may have run some of the batch's jobs meanwhile. */
    batch->file.usd = 0;
    return batches_spent(store, &run.record, &batch->file.usd, err);
}
