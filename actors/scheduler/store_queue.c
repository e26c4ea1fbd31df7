/* How a server's scheduler takes jobs from the store's queue and gives them back. One claim runs at
 * a time. A job that cannot be given back, because the store is down, is tried again at each poll.
 */
#include "actors/scheduler/cluster.h"
#include "actors/scheduler/internal.h"
#include "actors/scheduler/requeue.h"
#include "base/clock.h"
#include "base/log.h"
#include "store/job/mark_failed.h"

#define DEFAULT_WAKE_S 60
/* Polling finds the jobs whose time has come, and what other processes have queued or spent. */
#define POLL_INTERVAL_S 1
/* For this long after a shared store has failed, a job that parks is tried again soon. */
#define DB_RECOVERY_WINDOW_S 15

struct job_release {
    struct store *store;
    char *holder, *key;
    char *failure; /* why the job can never be opened, or NULL */
    double due;
    bool checks_inbox;
};

static void free_release_fields(void *body)
{
    struct job_release *release = body;
    free(release->holder);
    free(release->key);
    free(release->failure);
}

const struct topic store_queue_release_topic = {"give back a job", free_release_fields};
const struct topic store_queue_poll_timer = {"poll the queue", NULL};

static void prepare_upkeep(struct scheduler *s, struct claim *claim)
{
    const struct store_queue *queue = &s->store_queue;
    claim->does_upkeep = true;
    claim->is_settled = !queue->transfers && !queue->failed_release_count;
    budgets_drop_unused(s);
    if (s->cluster)
        MAP_EACH(item, &s->by_key)
            map_add(&claim->running, item->key);
}

void store_queue_claim_if_due(struct scheduler *s)
{
    struct store_queue *queue = &s->store_queue;
    if (!queue->holder || !queue->needs_claim || queue->is_claiming || s->queue.is_stopping)
        return;
    struct claim *claim = NEW(struct claim);
    *claim = (struct claim){.config_snapshot = config_snapshot_retain(s->config_snapshot),
                            .holder = xstrdup(queue->holder),
                            .free_slots = run_queue_free_slots(&s->queue),
                            .is_unfit = queue->is_unfit};
    if (queue->needs_upkeep)
        prepare_upkeep(s, claim);
    budgets_list(s, claim);
    queue->is_claiming = true;
    queue->needs_claim = false;
    queue->needs_upkeep = false;
    actor_work(&s->actor, LANE_STORE, &claim_topic, claim, claim_run);
}

void store_queue_on_wake(void *self, struct message *note)
{
    (void)note;
    struct scheduler *s = self;
    s->store_queue.needs_claim = true;
    scheduler_advance(s);
}

static int release_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct job_release *r = body;
    if (r->failure && job_mark_failed(r->store, r->key, r->failure, err) == 0)
        return queue_release(r->store, r->holder, r->key, QUEUE_NEVER, true, err);
    if (r->failure)
        log_failure(LOG_ERROR, err, "cannot record the failure of %s", r->key);
    return queue_release(r->store, r->holder, r->key, r->due, r->checks_inbox, err);
}

static struct job_release *new_release(const struct scheduler *s, const char *key, double due)
{
    struct job_release *release = NEW(struct job_release);
    *release = (struct job_release){.store = s->services->store,
                                    .holder = xstrdup(s->store_queue.holder),
                                    .key = xstrdup(key),
                                    .due = due};
    return release;
}

static void start_release(struct scheduler *s, struct job_release *release)
{
    s->store_queue.transfers++;
    actor_work(&s->actor, LANE_STORE, &store_queue_release_topic, release, release_job);
}

static bool is_permanent(const struct error *err)
{
    return err->kind == ERR_FAILED || err->kind == ERR_USAGE || err->kind == ERR_NOT_FOUND;
}

void store_queue_give_back(struct scheduler *s, const struct running_job *job,
                           const struct message *reply)
{
    const struct job_request *request = reply->body;
    bool log_failed = request->unwritten != NULL;
    struct job_ending ending = {
        .is_terminal = job->is_terminal,
        .failed_to_open = reply->err != NULL,
        .status = job_status_get(request->result),
        .awaits_approval = json_get(request->result, "approval") && !log_failed,
        .wake_s = request->wake_s,
        .store_failed = job->is_lost || (s->cluster && log_failed) ||
                        database_failed_within(s->services->store->database, DB_RECOVERY_WINDOW_S),
        .server_is_stopping = s->queue.is_stopping};
    double wake_s = server_setting(s->services->config, "wake_s", DEFAULT_WAKE_S);
    struct job_release *release =
        new_release(s, job->key, requeue_time(&ending, clock_wall(), wake_s));
    /* A job that could not write its log could not act on its inbox either. */
    release->checks_inbox = !reply->err && !log_failed;
    if (reply->err && !job->is_terminal && is_permanent(reply->err))
        release->failure = xformat("the job cannot be opened: %s", reply->err->cause);
    start_release(s, release);
}

void store_queue_on_released(void *self, struct message *reply)
{
    struct scheduler *s = self;
    struct store_queue *queue = &s->store_queue;
    struct job_release *release = reply->body;
    queue->transfers--;
    bus_publish_live(s->services->bus, &s->actor, release->key, 0, EVENT_RELEASED, "{}");
    if (reply->err) {
        log_failure(LOG_ERROR, reply->err, "cannot give %s back to the queue", release->key);
        *PUSH(queue->failed_releases, queue->failed_release_count) = release;
        reply->body = NULL;
    } else {
        cluster_wake(s->services->store);
        queue->needs_claim = true;
    }
    scheduler_advance(s);
}

struct running_job *store_queue_start_job(struct scheduler *s, struct job_request *request,
                                          bool is_terminal)
{
    request->options.parks_on_bad_config = true;
    struct running_job *job = scheduler_start_job(s, request, is_terminal);
    job->config_snapshot = config_snapshot_retain(s->config_snapshot);
    map_put(&s->by_key, job->key, job);
    return job;
}

static void start_claimed(struct scheduler *s, const struct claimed_job *claimed)
{
    struct job_request *request = NEW(struct job_request);
    *request = (struct job_request){.key = xstrdup(claimed->key),
                                    .refusal = xstrdup(claimed->refusal),
                                    .budgets = budgets_find(s, claimed),
                                    .options = {.resumes_after_budget = *claimed->batch != '\0'}};
    store_queue_start_job(s, request, false)->batch = xstrdup(claimed->batch);
    s->store_queue.needs_claim = true;
}

/* The store would refuse these jobs' events anyway. */
static void park_lost_jobs(struct scheduler *s, const struct list *lost)
{
    for (size_t i = 0; i < lost->count; i++) {
        struct running_job *job = map_get(&s->by_key, lost->items[i]);
        if (!job)
            continue;
        log_for_job(LOG_WARN, job->key, "another server has taken over the job");
        job->is_lost = true;
        scheduler_park_job(s, job, "the server lost its hold on the job");
    }
}

void store_queue_on_claimed(void *self, struct message *reply)
{
    struct scheduler *s = self;
    const struct claim *claim = reply->body;
    s->store_queue.is_claiming = false;
    if (reply->err) {
        log_failure(LOG_ERROR, reply->err, "cannot take jobs from the queue");
    } else {
        s->store_queue.claimed_at = clock_steady();
        budgets_update(s, claim);
    }
    park_lost_jobs(s, &claim->lost);
    for (size_t i = 0; i < claim->job_count; i++) {
        const char *key = claim->jobs[i].key;
        /* A lost job can be claimed again before it has stopped here. */
        if (map_get(&s->by_key, key))
            continue;
        if (s->queue.is_stopping)
            start_release(s, new_release(s, key, QUEUE_AS_BEFORE));
        else if (reply->err)
            start_release(s, new_release(s, key, clock_wall() + RETRY_SOON_S));
        else
            start_claimed(s, &claim->jobs[i]);
    }
    scheduler_advance(s);
}

void store_queue_on_poll(void *self, struct message *tick)
{
    struct scheduler *s = self;
    struct store_queue *queue = &s->store_queue;
    while (queue->failed_release_count)
        start_release(s, queue->failed_releases[--queue->failed_release_count]);
    queue->needs_upkeep = true;
    actor_timer(&s->actor, &store_queue_poll_timer, POLL_INTERVAL_S);
    store_queue_on_wake(s, tick);
}

void store_queue_release(struct store_queue *queue)
{
    for (size_t i = 0; i < queue->failed_release_count; i++) {
        free_release_fields(queue->failed_releases[i]);
        free(queue->failed_releases[i]);
    }
    free(queue->failed_releases);
    free(queue->holder);
}
