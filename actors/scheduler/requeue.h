/* Decides when a server's job wants a slot again after it has stopped. It does no I/O. */
#pragma once
#include "store/queue.h"

/* How soon a job is tried again after a failure that is probably brief. */
#define RETRY_SOON_S 2

struct job_ending {
    bool is_terminal;       /* it only served a terminal */
    bool failed_to_open;    /* so nothing ran, and there is no status */
    enum job_status status; /* what it stopped as */
    bool awaits_approval;   /* and its log says so */
    bool store_failed;      /* a shared store failed lately, which may be all that parked the job */
    bool server_is_stopping;
    double wake_s; /* see struct job_request */
};

/* Returns a time on the wall clock, QUEUE_NEVER, QUEUE_FIRST or QUEUE_AS_BEFORE. */
double requeue_time(const struct job_ending *ending, double now, double wake_s);
