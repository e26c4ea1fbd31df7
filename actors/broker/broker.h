/* A VM's way out: the part of its actor that takes the guest's connections, and gives each an actor
 * of its own. It lasts as long as the link. */
#pragma once
#include "actors/broker/vm_access.h"
#include "actors/runtime/actor.h"
#include "vm/channel_table.h"

struct broker {
    struct gate *gate; /* NULL with no link */
    struct channel_table channel_table;
    actor_id *connections;
    size_t count;
};

/* What a VM must trust beside its own authorities, as PEM; mostly nothing. It blocks. */
char *broker_certificates(const char *state, const cJSON *settings, struct error *err);
/* Tells the guest of the proxy and the placeholders. Takes the gate. */
void broker_start(struct broker *broker, struct gate *gate, struct guest_connection *link,
                  uint32_t epoch, const char *certificates);
/* False if the frame is not the broker's. */
bool broker_frame(struct broker *broker, struct actor *parent, struct frame *frame);
/* A change ends the connections that are open. */
void broker_set_setup(struct broker *broker, bool in_setup);
/* Moves what has been refused since the last time to `refusals`. */
void broker_take_refusals(struct broker *broker, struct list *refusals);
/* Before the link closes. */
void broker_stop(struct broker *broker);
