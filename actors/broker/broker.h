/* The broker is the proxy through which a VM reaches the network. This is the part of the VM's
 * actor that accepts the guest's connections and spawns an actor for each. It lives as long as the
 * connection to the guest. */
#pragma once
#include "actors/broker/vm_access.h"
#include "actors/runtime/actor.h"
#include "vm/channel_table.h"

struct broker {
    struct vm_access *access; /* NULL while the guest is not connected */
    struct channel_table channel_table;
    actor_id *connections;
    size_t count;
};

/* Returns the extra CA certificates that a VM must trust, as PEM. That is usually "". Blocks. */
char *broker_certificates(const char *state, const cJSON *settings, struct error *err);
/* Sends the proxy's password and the placeholders to the guest. Takes ownership of `access`. */
void broker_start(struct broker *broker, struct vm_access *access, struct guest_connection *link,
                  uint32_t epoch, const char *certificates);
/* Handles a frame from the guest. Returns false if the frame is not for the broker. */
bool broker_handle_frame(struct broker *broker, struct actor *parent, struct frame *frame);
/* Switches between the rules for setup and for the job. A switch closes all open connections. */
void broker_set_setup(struct broker *broker, bool in_setup);
/* The credentials of the job's owner are refused while the VM is being prepared. */
void broker_set_preparing(struct broker *broker, bool is_preparing);
/* Moves the messages about requests refused since the last call to `refusals`. */
void broker_take_refusals(struct broker *broker, struct list *refusals);
/* Call this before the connection to the guest is closed. */
void broker_stop(struct broker *broker);
