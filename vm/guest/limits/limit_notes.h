/* Notes that tell a command which limit it hit. The watchdog stores them, and the daemon asks for
 * them whenever a command exits. They talk over a socket, because they are not always in the same
 * process. */
#pragma once
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include "base/buf.h"

struct limit_query {
    pid_t session;
    bool fork_failed; /* judging by the command's output */
};

struct limit_request {
    struct limit_query query;
    struct sockaddr_un from;
    socklen_t from_size;
};

/* The watchdog's side. A note whose session is 0 or has exited goes to the next command that
 * asks. */
int limit_notes_listen(void);
PRINTF(2) void limit_notes_add(pid_t session, const char *format, ...);
bool limit_notes_receive(int listener, struct limit_request *request);
void limit_notes_answer(int listener, const struct limit_request *request);

/* The daemon's side. Appends the notes for a command, or nothing if there is no watchdog. */
void limit_notes_ask(const struct limit_query *query, struct buf *notes);
