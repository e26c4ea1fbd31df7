/* Starts child processes. They are all started by the spawner, a small helper process that is
 * itself forked before there are threads or secrets in memory.
 *
 * Each child leads its own session. Only the spawner signals a child, and only before reaping it,
 * so a signal never reaches another process that has reused the pid. */
#pragma once
#include <stdatomic.h>

#include "base/error.h"
#include "base/strlist.h"

struct spawn {
    const struct list *argv; /* the program is looked up on the spawner's PATH */
    const struct list *env;  /* NAME=value adds to whatever is inherited, and NAME removes */
    bool inherit_env;
    bool detached;      /* the child keeps running after this process exits */
    const char *folder; /* the working directory, or NULL for ours */
};

/* Decides which programs may be started. It runs in the spawner, so a compromised main process
 * cannot bypass it. */
struct spawn_guard {
    void (*update)(const char *text); /* receives each spawner_update_guard */
    /* Here `env` is never NULL, and `folder` is "" in place of NULL. */
    bool (*permits)(const struct spawn *spawn);
};

/* Call this before spawner_start. Without a guard, any program may be started. */
void spawner_set_guard(const struct spawn_guard *chosen);
int spawner_start(struct error *err);
/* Passes `text` to the guard's `update`, which runs before any later request is checked. */
int spawner_update_guard(const char *text, struct error *err);
/* No child can be started after this. */
void spawner_stop(void);
/* Returns false once the spawner has exited. It never blocks. */
bool spawner_is_alive(void);

/* Starts a child with `fds` as its descriptors 0, 1, 2 and so on. Returns a descriptor from which
 * the child's wait status can be read as an int. Closing it kills the child, unless it is
 * detached. */
int spawn_child(const struct spawn *spawn, const int *fds, size_t count, struct error *err);
/* Sends SIGINT to the child with this descriptor, if it is still running. */
void spawn_interrupt(int handle);

struct spawn_io {
    const char *input;
    size_t input_size; /* 0 if `input` is a C string */
    double timeout_s;
    const atomic_bool *cancelled;
    int output_fd; /* where stdout goes, or 0 to collect up to 1 GiB in `output` */
    struct buf output, errors;
};

/* Runs a child and blocks until it exits. A nonzero status is an error that quotes its stderr. */
int spawn_and_wait(const struct spawn *spawn, struct spawn_io *io, struct error *err);
void spawn_io_release(struct spawn_io *io);
