/* Detects jobs that wait for each other's VMs. A resource is a host, whose slots several jobs may
 * hold, or a kept VM, which one job holds. A waiting job takes a lock in the store for each
 * resource that it could use. So every process can see the wait, and the wait ends if its process
 * dies. */
#pragma once
#include "actors/vm/record.h"

struct resource_wait {
    struct list locks;
    double deadlocked_since; /* on the steady clock, or 0 */
};

/* Records that `job` is waiting for any one of `wanted`, which are hosts or names of kept VMs.
 * Returns true if none of them can become free before `job` ends, and that has been so for a while.
 * `in_use` are the VMs of all running jobs. Blocks. */
bool deadlock_check_wait(struct resource_wait *wait, struct store *store, const char *job,
                         const struct list *wanted, const struct vm_record_list *in_use);
void deadlock_end_wait(struct resource_wait *wait, struct store *store);
