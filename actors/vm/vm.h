/* A VM's actor. It makes the VM at the first call, keeps it in step with the workspace, finds it
 * again after a dropped connection or a restart, puts it to sleep when it is idle, and replaces it
 * when it is lost. */
#pragma once
#include "actors/runtime/actor.h"
#include "overlay/view.h"
#include "store/memory/view.h"
#include "store/store.h"
#include "vm/protocol.h"

/* Call ids from here on are the harness's own. */
#define CALL_ID_OWN 0x80000000U

/* Taken by vm_spawn. */
struct vm_options {
    struct store *store;
    /* {"entry": the config's name for it, "settings", "job", "epoch", "personal", "project",
     *  "start", "dependencies", "repositories", "hide", "tree", "owner", "warm": the warmer's key}
     */
    cJSON *facts;
    bool clean_room; /* setup also sees the first call's overlay, but without its network */
    actor_id warm_pool;
    /* A VM that an earlier owner of the job left, and how far it was in step; or NULL. */
    cJSON *record;
    struct tree *synced, *drift;
    bool has_drift;
};

enum vm_call_purpose {
    PURPOSE_RUN_CALL,
    PURPOSE_ENSURE_VM,    /* a CALL_COLLECT that makes the VM if need be */
    PURPOSE_CONNECT,      /* sends nothing, so that a command on the VM is left as it is */
    PURPOSE_READ_WORKDIR, /* gives the files of its "workdir" as `changes`, and their commit in
                             `head` */
};

struct vm_call {
    enum vm_call_purpose errand;
    uint32_t id; /* the same after a restart, so that the command runs at most once */
    enum call_kind kind;
    unsigned flags;
    double timeout_s;
    uint32_t process;
    uint32_t yield_ms; /* after which a CALL_RUN goes on in the background; 0 for never */
    char *script;
    struct list patterns;
    struct buf request; /* for CALL_READ_FILES, whose output becomes `head`, or CALL_WRITE_FILES */
    struct view view;
    struct tree *before_new_rules; /* as in a job_state */
    bool maybe_started;            /* by an earlier owner of the job */
    struct memory_context *pass;   /* without one, the VM gets no memories and no skills */
    /* Out. */
    bool setup_failed;   /* says which kind of ERR_FAILED it was */
    char *setup_warning; /* why a clean room's setup did not see the changes; or NULL */
    int status;
    unsigned ending; /* done_flags */
    struct buf head, tail, had;
    bool moved_files; /* in either direction */
    bool had_person;  /* a terminal was open, so `changes` may be a person's */
    uint64_t omitted;
    char *log;
    struct list left_out;
    struct list dropped; /* those not reported before, each after its left_out_reason */
    struct list writing; /* with CALL_FIND_WRITERS */
    /* Files that both a person and the job had changed. `changes` has them merged, or the person's
     * version for the `conflicts`; this has them as they are on the VM. */
    struct tree *unsynced;
    struct list conflicts;
    struct list refusals; /* by the broker, since the last call ended */
    struct tree *changes;
    cJSON *memory;          /* fields for the job's log, if memory was read or changed */
    struct buf memory_note; /* the changes that were refused, or became proposals */
    /* For the job's log: {"entry", "name", "lease", "workspace", and "top", "drift" and "warnings"
     * if there are any}. The lease is new whenever the workspace was laid afresh. */
    cJSON *report;
};

/* A request, one at a time. ERR_GONE if the VM was lost with the call on it; ERR_UNAVAILABLE if
 * there is none to be had for now. CALL_COLLECT makes no VM. With CALL_STREAM, the output goes to
 * this process's own. A cancelled command is killed, and its answer is an ordinary one. */
extern const struct topic vm_run;
/* A request with no body: destroys the VM, if there is one. */
extern const struct topic vm_end;
/* A request with no body: puts the VM to sleep now, if nothing runs on it. */
extern const struct topic vm_suspend;

struct terminal_session {
    int socket; /* to `reins ssh` */
};

/* A note. The visitor gets a terminal with the next call, or at once beside a running one. */
extern const struct topic vm_attach;

/* A note with a terminal_session, for a VM that is in step: the same channel, for a program such as
 * an MCP server. It brings no scans about, and is closed when the VM dozes. */
extern const struct topic vm_serve;

/* Tells a visitor why there is no terminal, and closes the socket. */
void vm_refuse_terminal(int socket, const struct error *why);

enum vm_event {
    VM_EXPIRED,                /* it has been idle for "destroy_s" */
    VM_FILES_MAY_HAVE_CHANGED, /* a visitor may have changed files */
    VM_LAST_TERMINAL_CLOSED,   /* the last visitor has left */
};

/* A note to the parent, with an enum vm_event. */
extern const struct topic vm_event;

struct vm_exit {
    uint32_t call; /* that started it */
    int status;
    unsigned ending; /* done_flags */
};

/* A note to the parent, with a vm_exit: a background command has ended. It may come again. */
extern const struct topic vm_exited;

actor_id vm_spawn(struct actor *parent, struct vm_options order);
void vm_call_release(struct vm_call *call);
/* Adds the command's output as text for a model or a person, within about `most` bytes.
 * True if some of it had to go. */
bool vm_call_text(struct buf *out, const struct vm_call *call, size_t max);
