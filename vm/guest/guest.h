/* The guest: a small static program on the VM that starts commands and reports changes.
 * One daemon serves one job; this is the state that its parts share. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "vm/protocol.h"

struct guest {
    const char *folder, *workspace; /* the job's own folder has the socket and the logs */
    const char *top;                /* holds "memories" and "skills" */
    int folder_fd, workspace_fd;
    int cache_fd; /* the host's cache of base files, or 0; closed before the job's own code runs */
    struct list variables;
    char *shell_init;
    char *start; /* the folder in which commands begin, from the workspace; or NULL */
    /* The connection to the server. */
    struct buf out;
    uint32_t epoch;
    int64_t credit;
};

extern struct guest guest;

/* Adds a frame with no fields, or with one text, to what goes to the server. */
void guest_send(enum frame_type type, uint32_t stream, const char *text);
/* Ends a frame that counts against the credit. */
void guest_end_counted(size_t mark);

int relay_main(const char *program, char **arguments);
_Noreturn void daemon_main(int listener);
int box_main(char **arguments);
int box_disk_main(char **arguments);
int keeper_main(char **arguments);
/* Becomes `user`, with no capability, for good and closed to the user's other processes. */
int drop_privileges(uid_t user);
