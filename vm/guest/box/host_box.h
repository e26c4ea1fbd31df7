/* Runs a job's guest in a bubblewrap sandbox on an ssh host, with the daemon as process 1. The
 * job's folder with the socket is outside the sandbox. So is a monitor process, which cleans up
 * after the daemon exits. All functions work on the sandbox in `guest.folder`. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

struct host_box {
    const char *program; /* the path of the guest program */
    const char *limits;  /* see vm/guest/limits/limits.h */

    /* The relay's arguments after "--box". */
    bool must_exist;    /* --existing: fail with ERR_GONE instead of starting a sandbox */
    bool builds_base;   /* --base: only the workspace is saved */
    bool copies;        /* --copy: the snapshot is copied instead of mounted */
    bool has_mnt;       /* --mnt: it has the folders of base/mnt.h */
    const char *from;   /* --from NAME: the snapshot to start from */
    int64_t lifetime_s; /* --lifetime N: how long its files wait to be saved; -1 for a kept VM */
    int64_t max_bytes;  /* --max-bytes N: larger files than this could not be saved */
    struct list mounts; /* --mount PATH, for each */
};

void host_box_parse(struct host_box *box, char **words);
/* Starts the sandbox, and returns once the daemon is listening on `listener`. */
int host_box_start(const struct host_box *box, int listener, struct error *err);
/* Waits for the monitor process to exit, if there is one. */
void host_box_await_end(void);
/* Kills the sandbox if it is running, and waits until its processes are gone. */
int host_box_stop(struct error *err);
/* Takes the descriptor of any sandbox's folder. */
bool host_box_is_running(int folder);

/* The modes that bubblewrap runs inside a sandbox; see host_boxed.c. */
int host_boxed_main(char **arguments);
int host_unpack_main(char **names);
/* The "host" mode; see host_commands.c. */
int host_command_main(char **arguments);

/* The descriptor on which the "boxed" mode gets the daemon's socket. */
#define HOST_BOX_LISTENER 3
