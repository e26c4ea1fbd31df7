#include "actors/runtime/workers.h"

#include "base/log.h"
#include <pthread.h>
#include <signal.h>

#define MAX_THREADS 256
#define STACK_SIZE (2 * MIB)
/* A thread keeps its stack for good, so a burst of short work starts only this many. As many more
 * are started when a pool finishes nothing for one interval, and after every ten intervals that a
 * backlog lasts. */
#define THREADS_PER_STEP 8
#define CHECK_INTERVAL_S 0.01
#define CHECKS_PER_STEP 10

struct queue {
    struct message *first, *last;
    size_t count;
};

struct pool {
    size_t max, count, idle;
    size_t done;   /* requests finished since the backlog was last checked */
    size_t checks; /* how often the current backlog has been checked */
    ev_timer backlog_timer;
    pthread_cond_t wake;
    struct queue queue;
    pthread_t threads[MAX_THREADS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pool pools[LANE_COUNT];
static struct queue finished;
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
    struct pool *pool = argument;
    pthread_mutex_lock(&lock);
    while (!stopping) {
        struct message *request = queue_pop(&pool->queue);
        if (!request) {
            pthread_cond_wait(&pool->wake, &lock);
            continue;
        }
        pool->idle--;
        pthread_mutex_unlock(&lock);
        perform(request);
        pthread_mutex_lock(&lock);
        pool->idle++;
        pool->done++;
        queue_push(&finished, request);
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
    if (pthread_create(&pool->threads[pool->count], &attributes, serve, pool) == 0) {
        pool->count++;
        pool->idle++;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool needs_more_threads(const struct pool *pool)
{
    return pool->queue.count > pool->idle && pool->count < pool->max;
}

static void check_backlog(struct ev_loop *own, ev_timer *timer, int events)
{
    (void)events;
    struct pool *pool = timer->data;
    pthread_mutex_lock(&lock);
    bool is_stuck = !pool->done || ++pool->checks % CHECKS_PER_STEP == 0;
    for (size_t more = is_stuck ? THREADS_PER_STEP : 0; more && needs_more_threads(pool); more--)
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

void workers_submit(enum lane lane, struct message *request)
{
    struct pool *pool = &pools[lane];
    pthread_mutex_lock(&lock);
    if (pool->queue.count >= pool->idle && pool->count < THREADS_PER_STEP)
        spawn_thread(pool);
    if (pool->count) {
        queue_push(&pool->queue, request);
        watch_backlog(pool);
    } else {
        request->err = NEW(struct error);
        error_fill(request->err, ERR_UNAVAILABLE, "Raise `ulimit -u`.", "cannot start a thread");
        queue_push(&finished, request);
        ev_async_send(loop, &wakeup);
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&pool->wake);
}

static void on_wakeup(struct ev_loop *own, ev_async *async, int events)
{
    (void)own;
    (void)async;
    (void)events;
    pthread_mutex_lock(&lock);
    struct queue done = finished;
    finished = (struct queue){0};
    pthread_mutex_unlock(&lock);
    for (struct message *request; (request = queue_pop(&done));)
        report(request);
}

void workers_start(struct ev_loop *own, void (*done)(struct message *request))
{
    loop = own;
    report = done;
    stopping = false;
    static const size_t max[LANE_COUNT] = {[LANE_QUICK] = 8,
                                           [LANE_SLOW] = MAX_THREADS,
                                           [LANE_STORE] = 8,
                                           [LANE_API] = 64,
                                           [LANE_IMAGE] = 8};
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        pools[lane] = (struct pool){.max = max[lane], .wake = PTHREAD_COND_INITIALIZER};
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
            pthread_join(pools[lane].threads[i], NULL);
    }
    ev_async_stop(loop, &wakeup);
}
