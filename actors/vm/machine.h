/* The blocking steps in a VM's life, for workers. Its record is in the store before it is made and
 * until it is destroyed, so that no VM is ever unknown. */
#pragma once
#include "actors/store/store.h"
#include "overlay/history.h"
#include "vm/driver.h"

struct machine {
    struct store *store;
    cJSON *facts;
    cJSON *record; /* NULL while there is no VM */
    bool may_create;
    bool is_new;            /* out of machine_open */
    struct stream *stream;  /* out of machine_open */
    struct history history; /* out, for a new VM */
};

/* Connects to the VM. One that is gone is replaced if `may_create`; otherwise that is ERR_GONE. */
int machine_open(void *machine, const atomic_bool *cancelled, struct error *err);
int machine_save(void *machine, const atomic_bool *cancelled, struct error *err);
int machine_destroy(void *machine, const atomic_bool *cancelled, struct error *err);
void machine_release(void *machine);

/* Destroys the VM of a record that nobody else is using. */
int machine_destroy_record(struct store *store, const cJSON *record, const atomic_bool *cancelled,
                           struct error *err);
/* Destroys the VMs of jobs that have ended or are gone, and counts those that went and those that
 * could not be reached. */
int machine_sweep(struct store *store, const atomic_bool *cancelled, size_t *destroyed,
                  size_t *left, struct error *err);
/* The toolchains and dependency folders that a VM with these facts will show. */
void machine_list_shown(const cJSON *facts, const char *state, struct list *shown);
