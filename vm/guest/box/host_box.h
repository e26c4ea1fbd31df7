/* Runs a job's guest in a bubblewrap sandbox on an ssh host, with the daemon as process 1. The
 * job's folder with the socket is outside the sandbox. So is a monitor process, which removes that
 * folder after the daemon exits. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

struct host_box {
    const char *program; /* the path of the guest program */
    const char *limits;  /* see vm/guest/limits/limits.h */
    struct list mounts;
};

/* Returns the user who owns the sandbox's files on the host. */
uid_t host_box_owner(void);
/* Creates the sandbox's folders inside the job's folder, and appends the bubblewrap command to
 * `argv`. */
int host_box_prepare(const struct host_box *box, struct list *argv, struct error *err);
/* Starts the sandbox, and returns once the daemon is listening on `listener`. */
int host_box_start(const struct host_box *box, int listener, struct error *err);
/* Waits for the monitor process to exit, if there is one. */
void host_box_await_end(void);
/* The "boxed" mode, which bubblewrap runs inside the sandbox. */
int host_box_main(const char *user);
