#include "actors/runtime/workers.h"

#include <pthread.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"

#define MAX_THREADS 256
#define STACK_SIZE (2 * MIB)
/* A thread keeps its stack for good, so a burst of short work starts only this many. As many more
 * are started when a pool finishes nothing for one interval, and after every ten intervals that a
 * backlog lasts. */
#define THREADS_PER_STEP 8
#define CHECK_INTERVAL_S 0.01
#define CHECKS_PER_STEP 10
/* A thread whose request has run for this long no longer counts towards its pool's `max`. */
#define LONG_WORK_S 0.02

struct queue {
    struct message *first, *last;
    size_t count;
};

/* One job's requests to one pool. */
struct share {
    size_t admitted;      /* requests that are in the pool's queue, or running */
    struct queue waiting; /* the others */
};

struct worker {
    struct pool *pool;
    pthread_t thread;
    double busy_since; /* 0 while idle */
};

struct pool {
    size_t max, count, idle;
    size_t max_with_long; /* the limit when threads with long work are counted too */
    size_t max_per_job;
    size_t done;       /* requests finished since the backlog was last checked */
    size_t checks;     /* how often the current backlog has been checked */
    struct map shares; /* by job key; only the loop's thread uses it */
    ev_timer backlog_timer;
    pthread_cond_t wake;
    struct queue queue, finished;
    struct worker workers[MAX_THREADS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pool pools[LANE_COUNT];
static bool stopping;
static struct ev_loop *loop;
static ev_async wakeup;
static void (*report)(struct message *request);

static void queue_push(struct queue *queue, struct message *message)
{
    message->next = NULL;
    if (queue->last)
        queue->last->next = message;
    else
        queue->first = message;
    queue->last = message;
    queue->count++;
}

static struct message *queue_pop(struct queue *queue)
{
    struct message *message = queue->first;
    if (!message)
        return NULL;
    queue->first = message->next;
    if (!queue->first)
        queue->last = NULL;
    queue->count--;
    return message;
}

static void perform(struct message *request)
{
    struct error err = {.kind = ERR_FAILED};
    log_set_job(request->job ? request->job->key : NULL);
    if (request->work(request->body, &request->cancelled, &err) < 0) {
        request->err = NEW(struct error);
        *request->err = err;
    }
    log_set_job(NULL);
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    pthread_mutex_lock(&lock);
    while (!stopping) {
        struct message *request = queue_pop(&pool->queue);
        if (!request) {
            pthread_cond_wait(&pool->wake, &lock);
            continue;
        }
        pool->idle--;
        worker->busy_since = clock_steady();
        pthread_mutex_unlock(&lock);
        perform(request);
        pthread_mutex_lock(&lock);
        pool->idle++;
        pool->done++;
        worker->busy_since = 0;
        queue_push(&pool->finished, request);
        pthread_mutex_unlock(&lock);
        ev_async_send(loop, &wakeup);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void spawn_thread(struct pool *pool)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    struct worker *worker = &pool->workers[pool->count];
    worker->pool = pool;
    if (pthread_create(&worker->thread, &attributes, serve, worker) == 0) {
        pool->count++;
        pool->idle++;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool needs_more_threads(const struct pool *pool)
{
    return pool->queue.count > pool->idle && pool->count < pool->max_with_long;
}

static size_t count_long_work(const struct pool *pool)
{
    double long_before = clock_steady() - LONG_WORK_S;
    size_t count = 0;
    for (const struct worker *w = pool->workers; w < pool->workers + pool->count; w++)
        count += w->busy_since > 0 && w->busy_since < long_before;
    return count;
}

static void check_backlog(struct ev_loop *own, ev_timer *timer, int events)
{
    (void)events;
    struct pool *pool = timer->data;
    pthread_mutex_lock(&lock);
    bool is_stuck = !pool->done || ++pool->checks % CHECKS_PER_STEP == 0;
    size_t allowed = pool->max + count_long_work(pool);
    for (size_t more = is_stuck ? THREADS_PER_STEP : 0;
         more && pool->count < allowed && needs_more_threads(pool); more--)
        spawn_thread(pool);
    pool->done = 0;
    if (!needs_more_threads(pool))
        ev_timer_stop(own, timer);
    pthread_mutex_unlock(&lock);
}

static void watch_backlog(struct pool *pool)
{
    if (ev_is_active(&pool->backlog_timer) || !needs_more_threads(pool))
        return;
    pool->done = 0;
    pool->checks = 0;
    ev_timer_init(&pool->backlog_timer, check_backlog, CHECK_INTERVAL_S, CHECK_INTERVAL_S);
    pool->backlog_timer.data = pool;
    ev_timer_start(loop, &pool->backlog_timer);
}

static void admit(struct pool *pool, struct message *request)
{
    pthread_mutex_lock(&lock);
    if (pool->queue.count >= pool->idle && pool->count < THREADS_PER_STEP)
        spawn_thread(pool);
    if (pool->count) {
        queue_push(&pool->queue, request);
        watch_backlog(pool);
    } else {
        request->err = NEW(struct error);
        error_fill(request->err, ERR_UNAVAILABLE, "Raise `ulimit -u`.", "cannot start a thread");
        queue_push(&pool->finished, request);
        ev_async_send(loop, &wakeup);
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&pool->wake);
}

static struct share *share_of(struct pool *pool, const struct job_label *job)
{
    struct share *share = map_get(&pool->shares, job->key);
    if (!share) {
        share = NEW(struct share);
        map_put(&pool->shares, job->key, share);
    }
    return share;
}

void workers_submit(enum lane lane, struct message *request)
{
    struct pool *pool = &pools[lane];
    struct share *share = request->job ? share_of(pool, request->job) : NULL;
    if (share && share->admitted == pool->max_per_job) {
        queue_push(&share->waiting, request);
        return;
    }
    if (share)
        share->admitted++;
    admit(pool, request);
}

/* The job's next request goes to the end of the pool's queue, so jobs take turns. */
static void admit_next(struct pool *pool, const struct job_label *job)
{
    struct share *share = share_of(pool, job);
    struct message *next = queue_pop(&share->waiting);
    if (next)
        admit(pool, next);
    else if (!--share->admitted)
        free(map_remove(&pool->shares, job->key));
}

static void on_wakeup(struct ev_loop *own, ev_async *async, int events)
{
    (void)own;
    (void)async;
    (void)events;
    struct queue done[LANE_COUNT];
    pthread_mutex_lock(&lock);
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        done[lane] = pools[lane].finished;
        pools[lane].finished = (struct queue){0};
    }
    pthread_mutex_unlock(&lock);
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        for (struct message *request; (request = queue_pop(&done[lane]));) {
            if (request->job)
                admit_next(&pools[lane], request->job);
            report(request);
        }
    }
}

static void init_pool(enum lane lane, size_t max, size_t max_with_long, size_t max_per_job)
{
    pools[lane] = (struct pool){.max = max,
                                .max_with_long = max_with_long,
                                .max_per_job = max_per_job,
                                .wake = PTHREAD_COND_INITIALIZER};
}

void workers_start(struct ev_loop *own, void (*done)(struct message *request))
{
    loop = own;
    report = done;
    stopping = false;
    init_pool(LANE_QUICK, 8, 64, QUICK_WORK_PER_JOB);
    init_pool(LANE_SLOW, MAX_THREADS, MAX_THREADS, MAX_THREADS / 4);
    init_pool(LANE_STORE, 8, 8, 4);
    init_pool(LANE_API, 64, 64, 16);
    init_pool(LANE_IMAGE, 8, 8, 4);
    ev_async_init(&wakeup, on_wakeup);
    ev_async_start(loop, &wakeup);
}

void workers_stop(void)
{
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_mutex_unlock(&lock);
    for (size_t lane = 0; lane < COUNT(pools); lane++) {
        ev_timer_stop(loop, &pools[lane].backlog_timer);
        pthread_cond_broadcast(&pools[lane].wake);
        for (size_t i = 0; i < pools[lane].count; i++)
            pthread_join(pools[lane].workers[i].thread, NULL);
        map_release(&pools[lane].shares, free);
    }
    ev_async_stop(loop, &wakeup);
}
