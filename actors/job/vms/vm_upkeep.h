/* What a job does for its VMs between its own steps: it attaches terminals (`reins ssh`), records
 * what people change through them, and ends a VM that has been idle for too long. A task runs only
 * while the job waits for nothing but the model, so that the log has the changes in the order in
 * which each VM saw them. */
#pragma once
#include "actors/runtime/actor.h"

struct job;

struct vm_upkeep {
    struct map tasks;        /* a VM's name -> its pending enum upkeep_task */
    struct map had_terminal; /* the names of the VMs on which a person may have changed files */
    uint32_t scanned_before; /* the number of the call before which those were last scanned */
    bool has_own_terminal;   /* the terminal that the job was opened for is still in use */
    /* For a job that was opened only for a terminal. */
    int64_t inbox_seen; /* the id of the last inbox message that it has looked at */
    bool has_left_mail; /* one of them was left for the job's next run */
    int *joined;        /* copies of the sockets of other processes' terminals */
    size_t joined_count;
};

/* Whether a task is pending and could start now. */
bool vm_upkeep_is_due(const struct job *job);
void vm_upkeep_step(struct job *job);
void vm_upkeep_scan_soon(struct vm_upkeep *upkeep, const char *vm_name);
/* Before a call that writes, records what people have changed. Returns true if that has begun. */
bool vm_upkeep_scan_before_call(struct job *job, uint32_t call_number);
void vm_upkeep_on_event(void *self, struct message *note);

/* For a job that was opened only for this terminal. Takes ownership of the socket. `vm_name` is
 * NULL for the agent's VM. */
void vm_upkeep_serve_terminal(struct job *job, int socket, const char *vm_name);
/* For a terminal of this process, and for one of another process (INBOX_ATTACH). */
void vm_upkeep_on_attach(void *self, struct message *request);
void vm_upkeep_attach_by_message(struct job *job, const char *text);
/* Closes the terminals of other processes, which would keep this one from stopping. */
void vm_upkeep_hang_up(struct vm_upkeep *upkeep);
void vm_upkeep_release(struct vm_upkeep *upkeep);

static inline bool vm_upkeep_has_terminal(const struct vm_upkeep *upkeep)
{
    return upkeep->has_own_terminal;
}

static inline void vm_upkeep_forget_terminal(struct vm_upkeep *upkeep)
{
    upkeep->has_own_terminal = false;
}
