#include "actors/scheduler/run_queue.h"

#include <assert.h>

struct waiting_job {
    void *job;
    char *model;
    struct waiting_job *next;
};

void run_queue_add(struct run_queue *queue, void *job, const char *model)
{
    struct waiting_job *waiting = NEW(struct waiting_job);
    *waiting = (struct waiting_job){.job = job, .model = xstrdup(model)};
    if (queue->last)
        queue->last->next = waiting;
    else
        queue->first = waiting;
    queue->last = waiting;
}

static void *remove_first(struct run_queue *queue)
{
    struct waiting_job *first = queue->first;
    void *job = first->job;
    queue->first = first->next;
    if (!queue->first)
        queue->last = NULL;
    free(first->model);
    free(first);
    return job;
}

static enum run_decision decide(const struct run_queue *queue)
{
    if (!queue->first)
        return RUN_WAIT;
    if (queue->is_stopping)
        return RUN_REFUSE_STOPPED;
    if (queue->first->model && list_has(&queue->models_down, queue->first->model))
        return RUN_REFUSE_OUTAGE;
    return run_queue_free_slots(queue) ? RUN_START : RUN_WAIT;
}

enum run_decision run_queue_next(struct run_queue *queue, void **job)
{
    enum run_decision decision = decide(queue);
    if (decision != RUN_WAIT)
        *job = remove_first(queue);
    return decision;
}

/* A reload can lower the slots below the number of running jobs. */
size_t run_queue_free_slots(const struct run_queue *queue)
{
    return queue->running < queue->slots ? queue->slots - queue->running : 0;
}

void run_queue_take_slot(struct run_queue *queue)
{
    queue->running++;
}

void run_queue_return_slot(struct run_queue *queue)
{
    assert(queue->running);
    queue->running--;
}

void run_queue_note_outage(struct run_queue *queue, const char *model)
{
    list_add_once(&queue->models_down, model);
}

void run_queue_release(struct run_queue *queue)
{
    while (queue->first)
        remove_first(queue);
    list_release(&queue->models_down);
}
