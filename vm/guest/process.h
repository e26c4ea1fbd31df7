/* Tracks the processes that calls start, with their output, timeouts and exit statuses. */
#pragma once
#include <poll.h>
#include <sys/types.h>

#include "vm/guest/capture.h"
#include "vm/protocol.h"

struct process {
    pid_t pid; /* 0 once it has exited */
    int status;
    unsigned kill_reason; /* DONE_TIMED_OUT, DONE_KILLED or 0 */
    struct capture capture;
    int pipes[2];     /* stdout and stderr; stderr is separate only when streamed */
    bool is_internal; /* reins parses its output */
    bool streamed, keeps_state, is_background;
    /* When to send SIGTERM and SIGKILL, on the steady clock. */
    double term_at, kill_at;
};

/* Runs a script in bash. Returns NULL and sets errno on failure. A timeout of 0 means none. */
struct process *process_start(uint32_t id, const char *script, unsigned flags, bool background,
                              double timeout_s);
/* Runs a CALL_READ_FILES or CALL_WRITE_FILES request in a child process. */
struct process *process_start_file_request(uint32_t id, struct frame *request, unsigned flags,
                                           double timeout_s);
struct process *process_find(uint32_t id);
/* Treats a foreground process from now on as if it had been started in the background. */
void process_move_to_background(struct process *process);
/* Sends an EXITED frame for every background process that has exited. */
void process_report_exits(void);
/* Sends SIGTERM to the process's whole session now, and SIGKILL shortly afterwards. */
void process_kill(struct process *process, unsigned kill_reason);
/* Stops capturing. Whatever its children still write is read and dropped, so that they neither
 * block nor get SIGPIPE. */
void process_discard_output(struct process *process);

bool process_any_running(void);
/* Drops all processes from the table. Call it after they have been killed and reaped. */
void process_forget_all(void);

size_t process_watch_count(void);
/* Fills in process_watch_count() pollfds, and returns the next deadline on the steady clock. */
double process_watch(struct pollfd *watch);
/* Reads the pipes that poll found ready, and sends the signals that are due. */
void process_serve(const struct pollfd *watch);
void process_reap(void);
