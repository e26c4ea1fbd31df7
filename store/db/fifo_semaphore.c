#include "store/db/fifo_semaphore.h"

#include <stdbool.h>

#include "base/alloc.h"

struct fifo_waiter {
    pthread_cond_t wake;
    struct fifo_waiter *next;
    bool is_served;
};

static void wait_in_line(struct fifo_semaphore *semaphore)
{
    struct fifo_waiter *waiter = NEW(struct fifo_waiter);
    pthread_cond_init(&waiter->wake, NULL);
    if (semaphore->last)
        semaphore->last->next = waiter;
    else
        semaphore->first = waiter;
    semaphore->last = waiter;
    while (!waiter->is_served)
        pthread_cond_wait(&waiter->wake, &semaphore->lock);
    pthread_cond_destroy(&waiter->wake);
    free(waiter);
}

void fifo_semaphore_take(struct fifo_semaphore *semaphore)
{
    pthread_mutex_lock(&semaphore->lock);
    if (semaphore->free)
        semaphore->free--;
    else
        wait_in_line(semaphore);
    pthread_mutex_unlock(&semaphore->lock);
}

void fifo_semaphore_give(struct fifo_semaphore *semaphore)
{
    pthread_mutex_lock(&semaphore->lock);
    struct fifo_waiter *waiter = semaphore->first;
    if (waiter) {
        semaphore->first = waiter->next;
        if (!semaphore->first)
            semaphore->last = NULL;
        waiter->is_served = true;
        pthread_cond_signal(&waiter->wake);
    } else {
        semaphore->free++;
    }
    pthread_mutex_unlock(&semaphore->lock);
}
