/* A driver creates, connects to and destroys VMs of one kind. All else is shared.
 * Its functions block, and run on workers. */
#pragma once
#include "base/json.h"
#include "vm/bootstrap.h"

struct vm_spec {
    const cJSON *settings;    /* the VM's entry in the config */
    const char *state;        /* the state folder */
    const char *project;      /* its folder on this machine, or NULL */
    struct list dependencies; /* its ignored .venv and node_modules folders */
    bool personal;            /* the caller's own toolchains may be shown */
    uint32_t epoch;
    const atomic_bool *cancelled;
};

/* A VM's record is the JSON that the job logs about it. It has the "name"; a driver adds what it
 * needs to find the VM again, and may add "env" (variables) and "excluded" (workspace paths). */
struct driver {
    const char *name;
    /* Decides where the VM will be. It changes nothing, since the record is logged only after. */
    void (*place)(const struct vm_spec *spec, cJSON *record);
    /* NULL if the first connection makes all that there is. */
    int (*create)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    /* ERR_GONE if the VM is known to be no more. */
    struct stream *(*connect)(const struct vm_spec *spec, const cJSON *record,
                              struct guest_welcome *welcome, struct error *err);
    /* A VM that is gone already, or was never made, counts as destroyed. */
    int (*destroy)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    /* Removes what VMs that have ended by themselves left in the state folder. May be NULL. */
    void (*sweep)(const char *state);
};

extern const struct driver local_driver, ssh_driver;

const struct driver *driver_for(const cJSON *settings);
void drivers_sweep(const char *state);
/* How long a VM outlives a server that does not come back. */
double vm_orphan_s(const cJSON *settings);
struct patience vm_patience(const struct vm_spec *spec);
/* Starts the guest on a stream from a driver, or closes the stream. NULL passes through. */
struct stream *vm_meet_guest(const struct vm_spec *spec, struct stream *stream,
                             const struct guest_place *place, struct guest_welcome *welcome,
                             struct error *err);
