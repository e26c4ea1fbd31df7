/* The guest is a small static program on the VM that runs commands and reports file changes. One
 * daemon process serves one job. This header has the state that the daemon's modules share, and the
 * entry points of the program's modes. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "vm/protocol.h"

#define GUEST_SOCKET "guest.sock" /* the daemon's, in the job's folder */

struct guest {
    const char *folder, *workspace; /* `folder` is the job's folder, with the socket and the logs */
    const char *memory_root;        /* the folder that contains "memories" and "skills" */
    int folder_fd, workspace_fd;
    /* The host's cache of base files, or 0 if there is none. It is closed before the job's own code
     * runs. */
    int cache_fd;
    /* The settings from the last CONFIGURE frame. */
    struct list variables;
    char *shell_init;
    char *start; /* the folder in which commands start, relative to the workspace, or NULL */
    /* The connection to the server: frames waiting to be sent, its epoch, and how many more bytes
     * of FILE and OUTPUT frames it allows. */
    struct buf out;
    uint32_t epoch;
    int64_t credit;
};

extern struct guest guest;

/* Queues a frame for the server. Its only field is `text`, or it has none if that is NULL. */
void guest_send(enum frame_type type, uint32_t stream, const char *text);
/* Like frame_end on `guest.out`, and also subtracts the frame's size from the credit. */
void guest_end_frame_with_credit(size_t mark);

/* The entry points of the modes that main.c selects, and of the daemon. */
int relay_main(const char *program, char **arguments);
_Noreturn void daemon_main(int listener);
int box_main(char **arguments);
int box_disk_main(char **arguments);
int qemu_watchdog_main(char **arguments);
/* For a sandbox's process 1, while it still has its privileges: starts the supervisor, and makes
 * the mounts of box_mounts.h. On failure it prints why, and returns 1. */
int box_prepare(uid_t user, char **mount_args);
/* Permanently switches the calling thread to `user` without any capabilities, and stops that user's
 * other processes from tracing it. */
int drop_privileges(uid_t user);
