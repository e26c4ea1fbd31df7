/* A thread of a local box's process 1 that answers some system calls for all other processes,
 * through seccomp's user notification. It has no more rights than they have. */
#pragma once
#include <sys/types.h>

#include "base/alloc.h"

/* A handler returns 0, a negated errno, or this to leave the call to the kernel. */
#define CALL_TO_KERNEL 1

struct trapped_call {
    pid_t thread;
    int number;
    uint64_t arguments[6];
};

struct supervision {
    uid_t user;
    bool renames;  /* see box_renames.h */
    bool connects; /* see box_connects.h */
};

/* Call it in a new mount namespace, with privileges, before any layer is mounted. -1 if the kernel
 * refuses, as it does when another supervisor is above this one. */
int box_supervisor_start(const struct supervision *supervision);

/* Returns how many bytes of the caller's memory it could read. */
size_t trapped_read(const struct trapped_call *call, uint64_t address, void *into, size_t size);
/* Whether the caller has the same of this as process 1; `name` is in /proc/PID, such as "ns/net".
 */
bool trapped_shares(const struct trapped_call *call, const char *name);
