/* A thread in a sandbox's process 1, or in a container's daemon, that handles some system calls on
 * behalf of all other processes, through seccomp user notification. It has no more privileges than
 * they do. */
#pragma once
#include <sys/types.h>

#include "base/alloc.h"

/* A handler returns 0 for success, a negated errno, or this value to let the kernel run the
 * call. */
#define CALL_TO_KERNEL 1

struct trapped_call {
    pid_t thread;
    int number;
    uint64_t arguments[6];
};

struct supervisor_options {
    uid_t user;
    bool renames;      /* trap renames and folder removals; see box_renames.h */
    bool connects;     /* trap connect; see box_connects.h */
    bool in_container; /* no layer is a mount of its own, so it needs no namespace or privileges */
};

/* Call this in a new mount namespace, with privileges, before any layer is mounted. Returns -1 if
 * the kernel refuses, as it does if this process is already under another supervisor. */
int box_supervisor_start(const struct supervisor_options *options);

/* Reads the caller's memory. Returns how many bytes could be read. */
size_t trapped_read(const struct trapped_call *call, uint64_t address, void *into, size_t size);
/* Returns true if /proc/PID/`name`, such as "ns/net", is the same for the caller and for process
 * 1. */
bool trapped_shares(const struct trapped_call *call, const char *name);
