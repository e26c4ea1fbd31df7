#include "actors/scheduler/requeue.h"

double requeue_time(const struct job_ending *ending, double now, double wake_s)
{
    if (ending->is_terminal)
        return QUEUE_AS_BEFORE;
    if (ending->awaits_approval && ending->wake_s)
        return now + ending->wake_s;
    /* A person's answer queues the job, as any inbox message does. */
    if (!ending->failed_to_open && (job_status_is_final(ending->status) || ending->awaits_approval))
        return QUEUE_NEVER;
    /* Its command may still be running, on a VM that waits for only so long. */
    if (ending->server_is_stopping)
        return QUEUE_FIRST;
    if (ending->failed_to_open)
        return now + RETRY_SOON_S;
    return now + (ending->store_failed ? MIN(RETRY_SOON_S, wake_s) : wake_s);
}
