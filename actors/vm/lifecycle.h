/* The blocking steps in a VM's life, for workers. Its record is in the store before it is made and
 * until it is destroyed, so that no VM is ever unknown. */
#pragma once
#include "actors/vm/record.h"
#include "actors/vm/slot_deadlock.h"
#include "overlay/git/history.h"

struct machine {
    struct store *store;
    cJSON *facts;
    cJSON *record;      /* NULL while there is no VM */
    char *certificates; /* for the VM to trust; out of machine_open */
    struct slot_wait wait;
    bool may_create;
    bool abandons;          /* the VM has been out of reach for too long */
    bool is_quiet;          /* setup left no process, so a copy of the disk holds all that it did */
    bool is_new;            /* out of machine_open */
    struct stream *stream;  /* out of machine_open */
    struct history history; /* out, for a new VM */
    struct list warnings;   /* of what a new VM lacks, until a call has reported them */
};

/* Takes `facts` and `record`. */
struct machine *machine_new(struct store *store, cJSON *facts, cJSON *record);
/* Connects to the VM. One that is gone is replaced if `may_create`; otherwise that is ERR_GONE.
 * ERR_BUSY while there is no room for a new one. */
int machine_open(void *machine, const atomic_bool *cancelled, struct error *err);
/* Stores it as ready, and saves what setup made of it where that is of use. */
int machine_save(void *machine, const atomic_bool *cancelled, struct error *err);
int machine_suspend(void *machine, const atomic_bool *cancelled, struct error *err);
int machine_destroy(void *machine, const atomic_bool *cancelled, struct error *err);
void machine_release(void *machine);
/* Makes the error one that parks the job. */
void machine_explain_full_disk(struct error *err);
/* Whether a new VM could be had where the old one is out of reach. */
bool machine_can_move(const struct machine *machine);

/* The toolchains and dependency folders that a VM with these facts will show. */
void machine_list_shown(const cJSON *facts, const char *state, struct list *shown);
