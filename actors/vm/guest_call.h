/* One call over one connection: plan which files go down, ask whether the guest has the call
 * already, send the files and the call, and take in the answer. After a lost connection the owner
 * releases it and starts another for the same call. */
#pragma once
#include "actors/vm/sync.h"
#include "actors/vm/vm.h"
#include "vm/guest_connection.h"

enum exchange_state {
    EXCHANGE_NONE,
    EXCHANGE_PLANNING,
    EXCHANGE_ATTACHING,
    EXCHANGE_SENDING,
    EXCHANGE_WAITING,
    EXCHANGE_CONCLUDING,
    EXCHANGE_DONE,
    EXCHANGE_FAILED, /* `err` says why */
};

struct exchange {
    enum exchange_state state;
    struct actor *owner;
    struct guest_connection *link;
    struct vm_call *call;
    struct sync *sync; /* NULL while a worker has it */
    uint64_t work;
    struct buf inbound;
    bool planned, reported, answered, killing;
    bool disk_is_full; /* why it has failed, by the guest's word */
    struct error err;
};

/* The owner passes replies on this topic to exchange_worked. */
extern const struct topic exchange_work;

/* Takes `sync`, whose puts are planned already if `planned`. */
void exchange_start(struct exchange *exchange, struct actor *owner, struct guest_connection *link,
                    struct vm_call *call, struct sync *sync, bool planned);
/* Goes on as far as it can. */
void exchange_advance(struct exchange *exchange);
void exchange_frame(struct exchange *exchange, struct frame *frame);
void exchange_worked(struct exchange *exchange, struct message *reply);
/* Kills the command if it has begun; if not, the exchange fails with ERR_CANCELLED. */
void exchange_kill(struct exchange *exchange);
void exchange_release(struct exchange *exchange);
