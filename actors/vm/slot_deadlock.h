/* Jobs that each hold a slot and wait for another's. A waiting job holds a lock for each host that
 * would do, so every process sees the wait, and it ends with its process. */
#pragma once
#include "store/store.h"

struct slot_wait {
    struct list locks;
    double stuck_since; /* on the steady clock, or 0 */
};

/* Notes that `job` waits for one of `hosts`, and gives whether only its own end could free one.
 * `holders` are the records of the VMs that hold slots. It blocks. */
bool slot_deadlock_note_wait(struct slot_wait *wait, struct store *store, const char *job,
                             const cJSON *hosts, const cJSON *holders);
void slot_deadlock_end_wait(struct slot_wait *wait, struct store *store);
