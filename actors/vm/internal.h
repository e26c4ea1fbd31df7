/* What the files of the VM's actor share. vm.c describes the life of a request. */
#pragma once
#include "actors/broker/broker.h"
#include "actors/vm/guest_call.h"
#include "actors/vm/setup.h"
#include "base/log.h"
#include "vm/channel_table.h"

/* Channels to services get ids from here on, which keeps them apart from terminals. */
#define CHANNEL_ID_SERVICE (CHANNEL_ID_GUEST / 2)

struct vm_watch {
    uint32_t call;     /* whose output the job wants, or 0 */
    uint32_t source;   /* the guest's call that it comes from: that one, or a run of "setup" */
    uint64_t received; /* the offset after the last of it */
    double allowance;  /* how many more bytes were acceptable at `last_at` */
    double last_at;
};

struct vm {
    struct actor actor;
    struct store *store;
    struct machine *machine; /* NULL while a worker has it */
    uint64_t work;           /* the id of that worker's request */
    actor_id warm_pool;
    bool clean_room;            /* as in vm_options */
    bool reached;               /* a connection has succeeded before */
    bool is_backing_off;        /* waiting before the next attempt to connect */
    bool wake_pending;          /* a wake-up note is in the mailbox */
    bool restarts;              /* once this VM is destroyed, the request continues on a new one */
    bool last_result_committed; /* the guest's last result is known to have reached the job */
    struct guest_connection *link; /* NULL while not connected */
    struct guest_call guest_call;
    struct vm_watch watch;
    struct vm_setup setup;
    struct tree *synced;            /* the job's changes that the VM already has */
    struct tree *setup_changes;     /* see sync.h */
    struct tree *state_changes;     /* as in vm_options */
    bool state_was_promised;        /* as in vm_options, until the first command */
    bool is_restored;               /* the VM started from a job's saved state */
    bool must_report_setup_changes; /* they differ from those in the record and the job's log */
    struct memory_sync *memory;     /* a call takes it, and returns it only if it succeeds */
    struct message *request;        /* the one being served, or NULL */
    size_t exits_since_request;
    double starting_since; /* wall-clock time, while a new VM is being prepared; otherwise 0 */
    double opening_since;  /* wall-clock time of the last attempt to connect */
    double connected_at, failing_since;
    unsigned failures;
    struct error failure; /* why the connection was lost, or why the VM is being destroyed */

    enum {
        AWAKE,
        ASKED_TO_SLEEP, /* the guest has not answered yet */
        STOPPED,        /* the guest has stopped the job's processes */
        ASLEEP,         /* the driver has suspended the VM too, if it can */
    } sleep;
    double idle_since;
    struct message *suspend_request; /* a vm_suspend request that is not answered yet */

    struct broker broker;
    struct channel_table channel_table; /* for terminals */
    struct channel_table services;      /* for programs such as MCP servers */
    bool had_terminal;                  /* a terminal has been open since the last scan */
    int *waiting_terminals;             /* the sockets of terminals that are waiting for the VM */
    size_t waiting_terminal_count;
};

/* vm.c: the actor and its state machine. */

/* Runs the state machine until it has to wait. */
void vm_advance(struct vm *vm);
/* Schedules vm_advance, for callbacks that must not run it themselves. */
void vm_wake_soon(void *vm);
/* Replies to the request. `err` is NULL for success. */
void vm_finish(struct vm *vm, const struct error *err);
/* Destroys the VM, and then replies to the request with `why`, which may have no kind. */
void vm_destroy(struct vm *vm, struct error why);
/* Forgets the files and the setup of a VM that no longer exists. */
void vm_reset(struct vm *vm);
/* Lends the machine to a worker. The route for its reply must call vm_take_back. */
void vm_hand_to_worker(struct vm *vm, const struct topic *topic, work_function *work);
struct vm *vm_take_back(void *self, struct message *reply);
/* Returns true once every stage of setup is over. */
bool vm_is_ready(const struct vm *vm);
struct vm_call *vm_current_call(const struct vm *vm);
const cJSON *vm_settings(const struct vm *vm);
void vm_tell_parent(struct vm *vm, enum vm_event event);
/* Sends vm_started, if a VM was being started. `err` is NULL for success. */
void vm_report_start(struct vm *vm, const struct error *err);
/* Logs a line that names the job and the VM. The machine must not be with a worker. */
PRINTF(3) void vm_log(const struct vm *vm, enum log_level level, const char *format, ...);

/* connect.c: connecting to the guest, and reconnecting. */
extern const struct topic vm_opening, vm_retry_timer;
void vm_connect(struct vm *vm);
void vm_on_opened(void *self, struct message *reply);
void vm_disconnect(struct vm *vm);
/* Handles the lost connection that `failure` describes. */
void vm_handle_loss(struct vm *vm);

/* run_call.c: running the stages of setup and the job's call, and collecting their results. */
extern const struct topic vm_saving, vm_overdue_timer;
/* Starts the next stage of setup, or the requested call once setup is over. */
void vm_begin_stage(struct vm *vm);
void vm_on_saved(void *self, struct message *reply);
/* Continues the call that is in progress. Returns false if it has to wait. */
bool vm_continue_call(struct vm *vm);

/* live_output.c: the output of a command that somebody watches. */
void vm_on_watch(void *self, struct message *note);
/* Asks the guest for the output, if the job wants it and this connection has not asked yet. */
void vm_ask_for_output(struct vm *vm);
void vm_forward_output(struct vm *vm, struct frame *frame);

/* sleep.c: putting an idle VM to sleep. */
extern const struct topic vm_idle_timer, vm_suspending;
/* Records that the VM is in use, which restarts its idle time. */
void vm_mark_active(struct vm *vm);
/* Handles a frame from the guest. Returns false if the frame is not about sleep. */
bool vm_sleep_frame(struct vm *vm, const struct frame *frame);
/* One step for a VM with no request. Returns false if there is nothing to do. */
bool vm_sleep_step(struct vm *vm);
void vm_on_idle_timer(void *self, struct message *tick);
void vm_on_suspend(void *self, struct message *request);
void vm_on_suspended(void *self, struct message *reply);

/* terminals.c: sessions of `reins ssh`, and channels to services. */
void vm_on_attach(void *self, struct message *note);
void vm_on_serve(void *self, struct message *note);
void vm_open_waiting_terminals(struct vm *vm);
void vm_refuse_waiting_terminals(struct vm *vm, const struct error *why);
void vm_on_terminal_closed(void *self);
