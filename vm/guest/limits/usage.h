/* What each process in the sandbox uses, from /proc. A command is a session. */
#pragma once
#include <sys/types.h>

#include "base/buf.h"

enum resource {
    USED_TASKS,  /* processes and threads */
    USED_MEMORY, /* bytes; at first all that is resident, which counts shared pages many times */
    USED_WRITES, /* bytes sent to a disk, with those of the children that it has waited for */
    USED_KINDS,
};

struct process_usage {
    pid_t pid, parent, session;
    pid_t thread;    /* one that runs: once the first has ended, /proc/PID shows no memory */
    bool is_command; /* not the guest or sshd, going by its name */
    bool has_ended;
    int64_t used[USED_KINDS];
};

struct usage {
    struct process_usage *items; /* sorted by session */
    size_t count;
};

void usage_read(struct usage *usage);
void usage_release(struct usage *usage);
int64_t usage_total(const struct usage *usage, enum resource resource);
/* The running command that uses most, the newest among equals, or 0. `amount` gets its use. */
pid_t usage_largest(const struct usage *usage, enum resource resource, int64_t *amount);
/* The running command with the highest id, or 0. */
pid_t usage_newest(const struct usage *usage);

/* Replaces `text` with /proc/PID/NAME. */
bool usage_read_file(pid_t pid, const char *name, struct buf *text);
/* The number after `label`, or 0. */
int64_t usage_number(const char *text, const char *label);
