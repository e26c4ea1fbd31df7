/* A job's bubblewrap box on an ssh host. The daemon is its process 1. The job's folder, with the
 * socket, lies outside it; so does a keeper, which removes the folder when the daemon has ended. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

struct host_box {
    const char *program; /* the guest's own path */
    const char *limits;  /* see limits.h */
    struct list mounts;
};

/* The user whom the box's files belong to on the host. */
uid_t host_box_owner(void);
/* Makes the box's folders in the job's, and the command that starts it. */
int host_box_plan(const struct host_box *box, struct list *argv, struct error *err);
/* Returns once the daemon listens on `listener`. */
int host_box_start(const struct host_box *box, int listener, struct error *err);
/* Waits for the keeper, if there is one. */
void host_box_await_end(void);
/* What bubblewrap runs. */
int host_box_main(const char *user);
