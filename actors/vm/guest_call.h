/* One call over one connection to the guest. It plans which files to upload, asks whether the guest
 * already has the call, sends the files and the call, and receives the result. If the connection is
 * lost, the owner releases this and starts another for the same call. */
#pragma once
#include "actors/vm/sync.h"
#include "actors/vm/vm.h"
#include "vm/guest_connection.h"

enum guest_call_state {
    GUEST_CALL_NONE,
    GUEST_CALL_PLANNING,  /* finding the files to upload */
    GUEST_CALL_ATTACHING, /* asking whether the guest already has the call */
    GUEST_CALL_SENDING,   /* uploading files, and then the call */
    GUEST_CALL_WAITING,   /* receiving output and changed files */
    GUEST_CALL_FINISHING, /* a worker is storing the last of the changes */
    GUEST_CALL_DONE,
    GUEST_CALL_FAILED, /* `err` says why */
};

struct guest_call {
    enum guest_call_state state;
    struct actor *owner;
    struct guest_connection *link;
    struct vm_call *call;
    struct sync *sync;  /* NULL while a worker has it */
    uint64_t work;      /* the id of that worker's request */
    struct buf inbound; /* frames from the guest that no worker has processed yet */
    bool planned;       /* the files to upload are known */
    bool reported;      /* the guest has sent its report on memory */
    bool answered;      /* the guest has sent the call's result */
    bool is_watched;    /* the guest has been asked for live output */
    bool killing;       /* the call has been cancelled */
    bool disk_is_full;  /* the guest gave this as the cause of the failure */
    struct error err;
};

/* The owner must pass replies on this topic to guest_call_on_work_done. */
extern const struct topic guest_call_work;

/* Takes ownership of `sync`. `planned` means that its `puts` are already filled in. */
void guest_call_start(struct guest_call *guest_call, struct actor *owner,
                      struct guest_connection *link, struct vm_call *call, struct sync *sync,
                      bool planned);
/* Runs the state machine until it has to wait. */
void guest_call_advance(struct guest_call *guest_call);
void guest_call_on_frame(struct guest_call *guest_call, struct frame *frame);
void guest_call_on_work_done(struct guest_call *guest_call, struct message *reply);
/* Kills the command if it has started. Otherwise the call fails with ERR_CANCELLED. */
void guest_call_kill(struct guest_call *guest_call);
void guest_call_release(struct guest_call *guest_call);
