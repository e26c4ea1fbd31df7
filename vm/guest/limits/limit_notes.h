/* Tells a command which limit it hit. The watchdog keeps the notes, and the daemon asks for them
 * over a socket whenever a command ends, since the two are not always one process. */
#pragma once
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include "base/buf.h"

struct limit_question {
    pid_t session;
    bool fork_failed; /* going by the command's output */
};

struct limit_request {
    struct limit_question question;
    struct sockaddr_un from;
    socklen_t from_size;
};

/* For the watchdog. A note with no session, or one that has ended, goes to the next command. */
int limit_notes_listen(void);
PRINTF(2) void limit_notes_add(pid_t session, const char *format, ...);
bool limit_notes_receive(int listener, struct limit_request *request);
void limit_notes_answer(int listener, const struct limit_request *request);

/* For the daemon. It adds nothing if there is no watchdog. */
void limit_notes_ask(const struct limit_question *question, struct buf *notes);
