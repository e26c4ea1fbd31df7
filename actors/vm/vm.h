/* A VM's actor. It creates the VM at the first call, keeps it in sync with the workspace,
 * reconnects after a dropped connection or a restart, puts it to sleep when it is idle, and
 * replaces it when it is lost. */
#pragma once
#include "actors/runtime/actor.h"
#include "actors/vm/record.h"
#include "overlay/view.h"
#include "store/memory/view.h"
#include "store/store.h"
#include "vm/protocol.h"

#define DEFAULT_IDLE_S 30

/* Ids from here on are for the calls that reins makes itself, not for the model's tool calls. */
#define CALL_ID_OWN 0x80000000U

/* vm_spawn takes ownership of `params`, `record` and the trees. */
struct vm_options {
    struct store *store;
    cJSON *params; /* says which VM is needed; see params.h */
    /* For a fresh VM, as for a check. Its setup also runs with the first call's changes, though
     * never with "setup_network". */
    bool clean_room;
    actor_id warm_pool;
    /* The VM from an earlier run of the job, or NULL, and what it is known to contain. */
    struct vm_record *record;
    struct tree *synced, *setup_changes;
    /* If the params have a "state": the changes that it is known to have, and whether the model has
     * been told that it is still there. */
    struct tree *state_changes;
    bool state_was_promised;
    bool has_setup_changes; /* use `setup_changes` instead of those in the record */
};

enum vm_call_purpose {
    PURPOSE_RUN_CALL,
    PURPOSE_ENSURE_VM, /* a CALL_COLLECT that creates the VM if there is none */
    PURPOSE_CONNECT,   /* only connect, and leave a running command undisturbed */
    /* Returns the files of "workdir" in `changes`, their commit in `head`, and its path in `tail`
     */
    PURPOSE_READ_WORKDIR,
    PURPOSE_CHECK_NEEDS, /* an ordinary call, which runs a grader's "needs" */
};

/* The body of a vm_run request. vm/protocol.h describes the kinds and flags. */
struct vm_call {
    enum vm_call_purpose purpose;
    uint32_t id; /* the same after a restart, so that the command runs at most once */
    enum call_kind kind;
    unsigned flags;
    double timeout_s;
    uint32_t process;  /* the background command that the call is about */
    uint32_t yield_ms; /* when a CALL_RUN moves to the background; 0 for never */
    char *script;
    struct list patterns;
    /* The input of CALL_READ_FILES (whose output goes to `head`) or CALL_WRITE_FILES. */
    struct buf request;
    struct view view;                      /* the files that the VM must have */
    struct tree *before_new_rules;         /* as in struct job_state */
    bool maybe_started;                    /* an earlier run of the job may have started it */
    struct memory_context *memory_context; /* if NULL, the VM gets no memories and no skills */
    /* Results. */
    bool setup_failed;   /* an ERR_FAILED came from the "setup" script */
    char *setup_warning; /* why a clean room's setup did not see the changes, or NULL */
    int status;
    unsigned ending;       /* a set of done_flags */
    struct buf head, tail; /* the start and the end of the output */
    struct buf cache_hits; /* a bit for each offered file that the host's cache had */
    bool moved_files;      /* files were uploaded or downloaded */
    bool had_terminal;     /* a terminal was open, so a person may have made `changes` */
    uint64_t omitted;      /* bytes of output between `head` and `tail` */
    double guest_time;     /* the wall-clock time on the VM, in seconds */
    char *log;             /* the file on the VM that has the full output */
    struct list left_out;  /* changed files that could not be collected */
    /* Files that are left out and were not reported before, each preceded by its left_out_reason */
    struct list dropped;
    struct list writing; /* with CALL_FIND_WRITERS: files that processes are still writing */
    /* The files that both a person and the job had changed, as they are on the VM. `changes` has
     * them merged, except that it has the person's version of each path in `conflicts`. */
    struct tree *unsynced;
    struct list conflicts;
    struct list refusals;   /* requests that the broker refused since the last call ended */
    struct tree *changes;   /* the files that changed on the VM */
    cJSON *memory;          /* fields for the job's event, if memory was read or changed */
    struct buf memory_note; /* describes memory changes that were refused or became proposals */
    /* For the job's event: the VM's "entry", "name", "workspace" and "lease" (its workspace_id).
     * It may also have "top" (its memory_root), "drift" (its setup changes), "warning",
     * "warnings" and "restored" (it started from a job's saved state). See struct vm_record. */
    cJSON *report;
};

/* A request with a struct vm_call. Only one may be open at a time. It fails with ERR_GONE if the VM
 * was lost while running the call, or ERR_UNAVAILABLE if no VM is available for now. CALL_COLLECT
 * does not create a VM. With CALL_STREAM, the output goes to this process's stdout and stderr. A
 * cancelled command is killed, and gets an ordinary reply. */
extern const struct topic vm_run;

struct vm_ending {
    char *state_id; /* if not NULL, the VM's state is saved first; see saved_state.h */
    char *warning;  /* the result: why the state was not kept, or NULL */
};

/* A request with a struct vm_ending or no body: destroys the VM, if there is one. */
extern const struct topic vm_end;
/* A request with no body: puts the VM to sleep now, if nothing is running on it. */
extern const struct topic vm_suspend;

struct terminal_session {
    int socket; /* to `reins ssh` */
};

/* A note with a terminal_session. The terminal opens with the next call, or at once if a call is
 * running. */
extern const struct topic vm_attach;

/* A note with a terminal_session, for a VM that is in sync. It opens the same kind of channel for a
 * program such as an MCP server. It causes no scans, and is closed by vm_suspend. */
extern const struct topic vm_serve;

/* Tells the client of a terminal_session why it gets no terminal, and closes the socket. */
void vm_refuse_terminal(int socket, const struct error *why);

enum vm_event {
    VM_EXPIRED,                /* it has been idle for "destroy_s" */
    VM_FILES_MAY_HAVE_CHANGED, /* a person at a terminal may have changed files */
    VM_LAST_TERMINAL_CLOSED,
};

/* A note to the parent, with an enum vm_event. */
extern const struct topic vm_event;

struct vm_start {
    uint32_t call; /* the id of the call that needed the VM */
    double began;  /* in seconds since 1970 */
    char driver[24];
    bool is_restored;     /* from a job's saved state */
    struct error failure; /* has no kind if the VM is ready */
};

/* A note to the parent, with a vm_start: a new VM is ready, or could not be made so. */
extern const struct topic vm_started;

struct vm_exit {
    uint32_t call; /* the id of the call that started the command */
    int status;
    unsigned ending; /* a set of done_flags */
};

/* A note to the parent, with a vm_exit: a background command has ended. It may be repeated. */
extern const struct topic vm_exited;

/* A note with the uint32_t id of a call that runs or is about to: asks for vm_output notes. */
extern const struct topic vm_watch;

struct vm_output {
    uint32_t call;
    uint64_t offset; /* in the command's output, of which parts may be skipped */
    struct buf bytes;
    bool is_setup; /* from the "setup" script, which runs before the call */
    bool is_start; /* has no bytes: offsets now count from 0, in the output of another script */
};

/* A note to the parent, with a struct vm_output. */
extern const struct topic vm_output;

actor_id vm_spawn(struct actor *parent, struct vm_options options);
void vm_call_release(struct vm_call *call);
/* Appends the command's output as text for a model or a person, in about `max` bytes at most.
 * Returns true if some of it was left out. */
bool vm_call_text(struct buf *out, const struct vm_call *call, size_t max);
