/* Every child process starts from one small process, forked before there are threads or secrets
 * in memory. Each child leads a session of its own, and only the spawner signals it, while it is
 * still unreaped: so no signal can reach a process that merely inherited the id. */
#pragma once
#include <stdatomic.h>

#include "base/error.h"
#include "base/strlist.h"

struct spawn {
    const struct list *argv; /* found on the spawner's PATH */
    const struct list *env;  /* NAME=value, on top of what is inherited */
    bool inherit_env;
    bool detached;      /* it goes on when this process ends */
    const char *folder; /* NULL: ours */
};

/* Decides what may be started. It runs in the spawner, out of reach of the process that asks. */
struct spawn_guard {
    void (*obey)(const char *order);
    bool (*permits)(const struct spawn *spawn); /* with a list for `env`, and "" for our folder */
};

/* Before spawner_start. Without one, anything may be started. */
void spawner_guard(const struct spawn_guard *chosen);
int spawner_start(struct error *err);
/* The guard has obeyed it before it judges any later request. */
int spawner_order(const char *order, struct error *err);
/* No child can be started after this. */
void spawner_stop(void);

/* Starts a child with `fds` as its descriptors 0, 1, 2 and so on. Gives a handle, from which its
 * wait status can be read as an int. Closing the handle kills the child unless it is detached. */
int spawn_child(const struct spawn *spawn, const int *fds, size_t count, struct error *err);

struct spawn_io {
    const char *input;
    size_t input_size; /* 0: up to its NUL */
    double timeout_s;
    const atomic_bool *cancelled;
    int output_fd; /* 0: collect it in `output`, up to 1 GiB */
    struct buf output, errors;
};

/* Runs a child to its end, blocking. Any status but 0 is an error that quotes its stderr. */
int spawn_and_wait(const struct spawn *spawn, struct spawn_io *io, struct error *err);
void spawn_io_release(struct spawn_io *io);
