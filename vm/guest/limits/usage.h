/* Reads from /proc what each process in the sandbox uses. A command is identified by its session
 * id. */
#pragma once
#include <sys/types.h>

#include "base/buf.h"

enum resource {
    USED_TASKS, /* processes and threads */
    /* Bytes. usage_read sets it to the resident size, which counts shared pages several times. */
    USED_MEMORY,
    USED_WRITES, /* bytes written to disk, including those of its reaped children */
    USED_KINDS,
};

struct process_usage {
    pid_t pid, parent, session;
    pid_t thread;    /* a live thread; /proc/PID shows no memory once the main thread has exited */
    bool is_command; /* it is not the guest or sshd, judging by its name */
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
/* Returns the running command that uses the most, the newest in case of a tie, or 0. Sets `*amount`
 * to its usage. */
pid_t usage_largest(const struct usage *usage, enum resource resource, int64_t *amount);
/* Returns the running command with the highest session id, or 0. */
pid_t usage_newest(const struct usage *usage);

/* Replaces `text` with the content of /proc/PID/NAME. Returns false on failure. */
bool usage_read_file(pid_t pid, const char *name, struct buf *text);
/* Returns the number that follows `label` in `text`, or 0. */
int64_t usage_number(const char *text, const char *label);
