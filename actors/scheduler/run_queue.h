/* A scheduler's slots, and the jobs that wait in memory for one. It only decides, and does no I/O.
 */
#pragma once
#include "base/strlist.h"

struct run_queue {
    size_t slots;
    size_t running; /* also the jobs that came from elsewhere */
    bool is_stopping;
    struct list models_down;
    struct waiting_job *first, *last;
};

enum run_decision {
    RUN_WAIT,           /* nothing waits, or no slot is free */
    RUN_START,          /* the caller must start the job, and call run_queue_take_slot */
    RUN_REFUSE_STOPPED, /* the scheduler is stopping */
    RUN_REFUSE_OUTAGE,  /* the job's model is down */
};

/* `job` is the caller's own. `model` may be NULL if it is not known. */
void run_queue_add(struct run_queue *queue, void *job, const char *model);
/* Decides about the oldest job. Unless it must wait, it leaves the queue and is put in *job. */
enum run_decision run_queue_next(struct run_queue *queue, void **job);

size_t run_queue_free_slots(const struct run_queue *queue);
void run_queue_take_slot(struct run_queue *queue);
void run_queue_return_slot(struct run_queue *queue);
/* An outage has parked a job, so it is no use starting others with this model. */
void run_queue_note_outage(struct run_queue *queue, const char *model);

void run_queue_release(struct run_queue *queue);
