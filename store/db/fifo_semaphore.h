/* A semaphore that serves its waiters in order. With a plain mutex, a thread that unlocks and locks
 * again at once can keep another waiting for as long as it has work. */
#pragma once
#include <pthread.h>
#include <stddef.h>

struct fifo_semaphore {
    pthread_mutex_t lock;
    size_t free;
    struct fifo_waiter *first, *last;
};

#define FIFO_SEMAPHORE(count)                                                                      \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .free = (count)                                         \
    }

void fifo_semaphore_take(struct fifo_semaphore *semaphore);
void fifo_semaphore_give(struct fifo_semaphore *semaphore);
