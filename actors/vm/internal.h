/* What the files of the VM's actor share. vm.c has the way of a call. */
#pragma once
#include "actors/broker/broker.h"
#include "actors/vm/guest_call.h"
#include "actors/vm/setup.h"
#include "vm/channel_table.h"

/* The ids of the channels to services begin here, apart from those of terminals. */
#define CHANNEL_ID_SERVICE (CHANNEL_ID_GUEST / 2)

struct vm {
    struct actor actor;
    struct store *store;
    struct machine *machine; /* NULL while a worker has it */
    uint64_t work;
    actor_id warm_pool;
    bool clean_room, reached, resting, waking;
    bool restarts; /* the request goes on with a new VM once this one is destroyed */
    bool is_sure;  /* that the guest's last answer has been committed */
    struct guest_connection *link;
    struct exchange exchange;
    struct preparation preparation;
    struct tree *synced, *drift;
    struct mirror *mirror; /* a call takes it, and gives it back only if it went well */
    struct message *request;
    size_t exits_since_request;
    double connected_at, failing_since;
    unsigned failures;
    struct error trouble; /* of the link, or the reason why the VM is being destroyed */

    enum { AWAKE, ASKED_TO_SLEEP, STOPPED, ASLEEP } sleep;
    double idle_since;
    struct message *dozing;

    struct broker broker;
    struct channel_table channel_table; /* of terminals alone */
    struct channel_table services;
    bool had_person; /* a terminal has been open since the last scan */
    int *visitors;   /* who wait for the VM */
    size_t visitor_count;
};

/* vm.c */
void vm_advance(struct vm *vm);
void vm_wake_soon(void *vm);
void vm_disconnect(struct vm *vm);
void vm_hand_to_worker(struct vm *vm, const struct topic *topic, work_function *work);
struct vm *vm_take_back(void *self, struct message *reply);
const cJSON *vm_settings(const struct vm *vm);
void vm_tell_parent(struct vm *vm, enum vm_event news);

/* sleep.c */
extern const struct topic vm_tick, vm_suspending;
/* The VM is in use now; its idle time starts again. */
void vm_mark_active(struct vm *vm);
/* False if the frame is not about sleep. */
bool vm_sleep_frame(struct vm *vm, const struct frame *frame);
/* For a VM with no request. False if there is nothing to do. */
bool vm_sleep_step(struct vm *vm);
void vm_on_tick(void *self, struct message *tick);
void vm_on_doze(void *self, struct message *request);
void vm_on_suspended(void *self, struct message *reply);

/* visitors.c */
void vm_on_attach(void *self, struct message *note);
void vm_on_serve(void *self, struct message *note);
void vm_admit_visitors(struct vm *vm);
void vm_turn_visitors_away(struct vm *vm, const struct error *why);
void vm_on_terminal_closed(void *self);
