/* Runs one job in this process, with its progress on the console. A message or a cancel request is
 * left to the process that holds the job, and if there is none, this one takes the job. */
#include <poll.h>
#include <stdio.h>

#include "actors/budget/budget.h"
#include "actors/events/subscription.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/client/local/internal.h"
#include "cli/confine/confinement.h"
#include "cli/ui/progress.h"
#include "store/inbox.h"

#define DELIVERY_TIMEOUT_S 120
#define TICK_S 0.25
#define POLL_MS 10
#define QUEUE_POLL_MS 100

/* The process confines itself only once, so that must cover every job that it may have to run. */
static int allow_jobs(struct client_job *job, struct error *err)
{
    struct context *context = &job->client->context;
    MAP_EACH(item, &local_client_of(job->client)->posted) {
        if (!streq(item->key, job->name) && confinement_add_job(context, item->key, err) < 0)
            return -1;
    }
    return confinement_add_job(context, job->name, err);
}

actor_id local_start_scheduler(struct client_job *job, struct error *err)
{
    struct local_client *local = local_client_of(job->client);
    struct context *context = &job->client->context;
    if (local->scheduler)
        return local->scheduler;
    if (local->caller.spec)
        confinement_add_spec(context, local->caller.spec);
    if (context_load_config(context, json_string(job->state, "config", NULL), err) == 0 &&
        allow_jobs(job, err) == 0)
        local->scheduler = context_serve_jobs(context, 1, err);
    return local->scheduler;
}

static void introduce(struct context *context, const char *key, const struct job_spec *spec)
{
    struct buf line = {0};
    const cJSON *model = config_entry(&context->config, "models", spec ? spec->model : NULL);
    buf_printf(&line, "job %s", key);
    if (streq(json_string(model, "api", ""), "replay"))
        buf_printf(&line, ", with the model's side replayed from %s",
                   path_name(json_string(model, "file", "")));
    else if (model)
        buf_printf(&line, ", with %s", json_string(model, "model", ""));
    progress_introduce(&context->console, line.data);
    buf_release(&line);
}

/* Ctrl-C cancels the job. Any other signal parks it. */
static void stop(struct context *context, actor_id scheduler)
{
    struct job_stop *stop = NEW(struct job_stop);
    stop->cancels = context->signal == SIGINT;
    snprintf(stop->reason, sizeof stop->reason, "%s by SIG%s",
             stop->cancels ? "cancelled" : "stopped", sigabbrev_np(context->signal));
    actor_tell(context->self, scheduler, &job_stop, stop);
}

/* Returns whether more pages will follow. */
static bool show_page(struct progress *progress, const struct message *reply)
{
    const struct event_page *page = reply->body;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "cannot show the job's progress");
    for (size_t i = 0; i < page->count; i++) {
        cJSON *data = json_parse_text(page->events[i].event.data);
        progress_event(progress, &page->events[i].event, data);
        cJSON_Delete(data);
    }
    return !reply->err && !page->is_last;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    progress_tick(timer->data);
}

static void start_progress(struct progress *progress, ev_timer *ticker, struct context *context)
{
    progress_open(progress, &context->console);
    progress_tick(progress);
    ev_timer_init(ticker, on_tick, TICK_S, TICK_S);
    ticker->data = progress;
    ev_timer_start(runtime_loop(), ticker);
}

struct viewer_page {
    struct event_reader *viewer;
    struct event_page page;
};

static void release_viewer_page(void *body)
{
    event_page_release(&((struct viewer_page *)body)->page);
}

static const struct topic viewer_topic = {"page for the viewer", release_viewer_page};

static int pass_to_viewer(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    (void)err;
    struct viewer_page *work = body;
    for (size_t i = 0; i < work->page.count; i++) {
        const struct event *event = &work->page.events[i].event;
        work->viewer->seq = MAX(work->viewer->seq, event->seq);
        if (!work->viewer->on_event(work->viewer->context, event)) {
            work->page.is_last = true;
            break;
        }
    }
    return 0;
}

/* The viewer may block, so a worker calls it. The next page is asked for when that is done. */
static void start_viewer(struct context *context, struct event_reader *viewer,
                         struct message *reply)
{
    struct viewer_page *work = NEW(struct viewer_page);
    *work = (struct viewer_page){viewer, *(struct event_page *)reply->body};
    *(struct event_page *)reply->body = (struct event_page){0};
    actor_work(context->self, LANE_SLOW, &viewer_topic, work, pass_to_viewer);
}

/* Takes ownership of the request, and returns the scheduler's reply once all progress is shown. */
static struct message *run_with_progress(struct client_job *job, struct job_request *request,
                                         bool quietly)
{
    struct context *context = &job->client->context;
    actor_id scheduler = local_client_of(job->client)->scheduler;
    struct progress progress;
    ev_timer ticker;
    start_progress(&progress, &ticker, context);
    struct subscription_options options = {.key = request->key,
                                           .after = job->viewer ? job->viewer->seq : FROM_NOW,
                                           .types = quietly ? 0 : ALL_EVENTS};
    actor_id subscription = subscription_open(context->self, context->services.bus, &options);
    subscription_next(context->self, subscription);
    actor_ask(context->self, scheduler, &job_run, request);
    struct message *reply = NULL;
    for (bool follows = true; follows || !reply;) {
        struct message *message = context_await(context);
        if (message->topic == &job_run) {
            reply = message;
            subscription_finish(context->self, subscription);
            continue;
        }
        if (message->topic == &context_signal) {
            stop(context, scheduler);
        } else if (message->topic == &subscription_page && job->viewer && !message->err) {
            start_viewer(context, job->viewer, message);
        } else if (message->topic == &subscription_page || message->topic == &viewer_topic) {
            follows = message->topic == &viewer_topic
                          ? !((struct viewer_page *)message->body)->page.is_last
                          : show_page(&progress, message);
            if (follows)
                subscription_next(context->self, subscription);
        }
        message_free(message);
    }
    ev_timer_stop(runtime_loop(), &ticker);
    actor_stop(subscription);
    context_settle(context);
    progress_release(&progress);
    return reply;
}

static struct job_request *new_request(struct client_job *job, bool quietly)
{
    const struct local_caller *caller = &local_client_of(job->client)->caller;
    struct job_request *request = NEW(struct job_request);
    *request = (struct job_request){.key = xstrdup(job->name),
                                    .spec = job_spec_duplicate(caller->spec),
                                    .clone_url = xstrdup(caller->clone_url),
                                    .out = xstrdup(job->client->out),
                                    .skip = xstrdup(job->client->out),
                                    .options = {.files = JOB_FILES_WRITE,
                                                .lists_host_tools = !quietly,
                                                .discards_bad_project = true}};
    return request;
}

static void take_outcome(struct client_job *job, struct job_request *request)
{
    cJSON_Delete(job->result);
    cJSON_Delete(job->stats);
    job->result = request->result;
    job->stats = request->stats;
    request->result = NULL;
    request->stats = NULL;
    job->did_work = request->did_work;
    string_set(&job->folder, request->out);
    string_set(&job->unwritten, request->unwritten);
}

/* Leaves *budget 0 unless the job belongs to a batch that has a limit. */
static int start_budget(struct client_job *job, actor_id *budget, struct error *err)
{
    struct context *context = &job->client->context;
    struct batch_record batch = {0};
    int result = batches_get_of_job(context->services.store, job->name, &batch, err);
    if (result == 0 && batch.usd > 0)
        *budget = budget_spawn_for_batch(context->self, context->services.store, &batch);
    batch_record_release(&batch);
    return result;
}

/* ERR_BUSY if another process holds the job. */
static int run_here(struct client_job *job, bool quietly, struct error *err)
{
    struct local_client *local = local_client_of(job->client);
    struct context *context = &job->client->context;
    bool is_first_run = !local->scheduler;
    actor_id budget = 0;
    if (!local_start_scheduler(job, err) || start_budget(job, &budget, err) < 0)
        return -1;
    if (!is_first_run)
        console_open(&context->console, context->self);
    else if (!quietly && !job->viewer)
        introduce(context, job->name, local->caller.spec);
    struct job_request *request = new_request(job, quietly);
    budget_chain_add(&request->budgets, budget);
    struct message *reply = run_with_progress(job, request, quietly);
    if (budget)
        actor_tell(context->self, budget, &budget_close, NULL);
    int result = reply->err ? -1 : 1;
    if (reply->err)
        *err = *reply->err;
    else
        take_outcome(job, reply->body);
    message_free(reply);
    return result;
}

/* Returns 1 if the message is still in the job's inbox, or with the id 0, if any is. */
static int is_unread(struct store *store, const char *key, int64_t id, struct error *err)
{
    cJSON *inbox = cJSON_CreateArray();
    const cJSON *message;
    int result = store_inbox_list(store, key, inbox, err);
    cJSON_ArrayForEach(message, inbox)
        if (result == 0 && (!id || json_count(message, "id", 0) == id))
            result = 1;
    cJSON_Delete(inbox);
    return result;
}

/* A model that the job's inbox names replaces the one in its state. */
static int take_model_from_inbox(struct client_job *job, struct error *err)
{
    cJSON *inbox = cJSON_CreateArray();
    const cJSON *message;
    int result = store_inbox_list(job->client->context.services.store, job->name, inbox, err);
    cJSON_ArrayForEach(message, inbox)
        if (inbox_type_of(message) == INBOX_MODEL)
            json_set_string(job->state, "model_entry", json_string(message, "text", ""));
    cJSON_Delete(inbox);
    return result;
}

/* The job may have been held when the message was posted, and then its models are not started. */
static int prepare_take_over(struct client_job *job, bool needs_model, struct error *err)
{
    struct local_caller *caller = &local_client_of(job->client)->caller;
    if (caller->load_config(caller, json_string(job->state, "config", NULL), err) < 0)
        return -1;
    if (!needs_model)
        return 0;
    if (take_model_from_inbox(job, err) < 0)
        return -1;
    return caller->prepare_run(caller, json_string(job->state, "agent", NULL),
                               json_string(job->state, "model_entry", NULL), err);
}

static int take_over(struct client_job *job, bool cancels, struct error *err)
{
    return prepare_take_over(job, !cancels, err) < 0 ? -1 : run_here(job, cancels, err);
}

/* Returns 0 if another process has read the message, or 1 if this one has run the job. */
static int deliver(struct client_job *job, bool cancels, struct error *err)
{
    struct store *store = job->client->context.services.store;
    const int64_t *id = map_get(&local_client_of(job->client)->posted, job->name);
    if (!id) /* the job had ended already, so there was nothing to cancel */
        return 0;
    for (double deadline = clock_steady() + DELIVERY_TIMEOUT_S; clock_steady() < deadline;) {
        bool is_held = store_is_locked(store, job->name);
        int unread = is_unread(store, job->name, *id, err);
        /* A cancelled job's files are written by the time that its process releases it. */
        if (unread < 0 || (!unread && (!cancels || !is_held)))
            return unread;
        if (!is_held) {
            int result = take_over(job, cancels, err);
            if (result >= 0 || err->kind != ERR_BUSY)
                return result;
        }
        poll(NULL, 0, POLL_MS);
    }
    return error_set(err, ERR_UNAVAILABLE, "It is kept, and will be read when the job next runs.",
                     "the process that has the job has not read the request in %d s",
                     DELIVERY_TIMEOUT_S);
}

/* A line of a batch that is running will get its turn. */
static int wait_until_started(struct client_job *job, struct error *err)
{
    struct store *store = job->client->context.services.store;
    struct job_key key = job_key_parse(job->name);
    if (key.kind != JOB_KEY_LOCAL_BATCH_LINE)
        return 0;
    char *batch_lock = xmemdup(job->name, (size_t)(key.id - job->name));
    int result = 0;
    while (result == 0 && client_job_status(job) == JOB_QUEUED &&
           store_is_locked(store, batch_lock)) {
        poll(NULL, 0, QUEUE_POLL_MS);
        result = local_refresh(job, err);
    }
    free(batch_lock);
    return result;
}

/* A job that no process holds is not run here, so it is then reported as parked. */
static int watch(struct client_job *job, struct error *err)
{
    if (wait_until_started(job, err) < 0)
        return -1;
    if (!store_is_locked(job->client->context.services.store, job->name))
        return 1;
    return progress_watch(job, NULL, err) < 0 ? -1 : 1;
}

static int run_unless_batch_does(struct client_job *job, struct error *err)
{
    bool was_queued = client_job_status(job) == JOB_QUEUED;
    if (wait_until_started(job, err) < 0)
        return -1;
    if (!was_queued || client_job_status(job) == JOB_QUEUED)
        return run_here(job, false, err);
    /* progress_watch needs a loop of its own, and this process has already started one. */
    while (store_is_locked(job->client->context.services.store, job->name))
        poll(NULL, 0, QUEUE_POLL_MS);
    return 1;
}

/* Returns 1 if the job has a message that no process will read, 0 if it has none, or -1. With
 * `waits`, a process that holds the job gets the time to read it. */
static int needs_process(struct client_job *job, bool waits, struct error *err)
{
    struct store *store = job->client->context.services.store;
    for (;; poll(NULL, 0, POLL_MS)) {
        int unread = is_unread(store, job->name, 0, err);
        if (unread <= 0 || !store_is_locked(store, job->name))
            return unread;
        if (!waits)
            return 0;
    }
}

/* A process either watches or runs the job, because watching starts threads, after which it cannot
 * confine itself. So it is ERR_BUSY if it finds that it should have done the other. */
static int attend_inbox(struct client_job *job, struct error *err)
{
    int needed = needs_process(job, !job->viewer, err);
    if (needed == 0 && job->viewer) {
        needed = local_read_events(job, job->viewer, err) < 0 ? -1 : needs_process(job, false, err);
        if (needed > 0)
            return error_set(err, ERR_BUSY, NULL, "the job has a new message");
    }
    if (needed <= 0)
        return needed < 0 ? -1 : 1;
    if (local_refresh(job, err) < 0 || prepare_take_over(job, true, err) < 0)
        return -1;
    return run_here(job, !job->viewer, err);
}

int local_attend(struct client_job *job, enum attendance why, struct error *err)
{
    switch (why) {
    case ATTEND_WATCH:
        return watch(job, err);
    case ATTEND_INBOX:
        return attend_inbox(job, err);
    case ATTEND_RUN:
        return run_unless_batch_does(job, err);
    /* A running batch will reach the line, and must not find it held by this process. */
    case ATTEND_CANCEL_BATCH:
    case ATTEND_MESSAGE:
        if (wait_until_started(job, err) < 0)
            return -1;
        break;
    case ATTEND_CANCEL:
        break;
    }
    int result = deliver(job, why != ATTEND_MESSAGE, err);
    if (result < 0 || local_refresh(job, err) < 0)
        return -1;
    return result;
}
