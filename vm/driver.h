/* A driver creates, connects to and destroys VMs of one kind. All else is shared.
 * Its functions block, and run on workers. */
#pragma once
#include "base/json.h"
#include "vm/bootstrap.h"

struct vm_spec {
    const cJSON *settings;    /* the VM's entry in the config */
    const char *state;        /* the state folder */
    const char *project;      /* its folder on this machine, or NULL */
    struct list dependencies; /* its folders of packages; a hoisted one begins with "../" */
    const char *start;        /* where commands begin, from the project; "" for its top */
    const char *hide;         /* rules for the files that it must not show */
    const cJSON *withheld;    /* the project's credentials, which those rules name too */
    /* Adds every form of the secrets that this process knows. */
    void (*list_secrets)(struct list *forms);
    bool personal;           /* the caller's own toolchains may be shown */
    const cJSON *vms_in_use; /* for `place`: the records of the VMs that are in use */
    uint32_t epoch;
    const atomic_bool *cancelled;
};

/* A VM's record is the JSON that the store keeps about it. It has the "name", and the key of its
 * "job". A driver adds what it needs to find the VM again, such as the "host", and may add "env"
 * (variables), "excluded" (workspace paths), "warnings" and "has_cache" (its guest keeps files for
 * the host's later jobs). Any function but `connect` and `destroy` may be NULL. */
struct driver {
    const char *name;
    /* Decides where the VM will be. It is quick and changes nothing, since the record is stored
     * only after. ERR_BUSY if there is no room for now. */
    int (*place)(const struct vm_spec *spec, cJSON *record, struct error *err);
    /* NULL if the first connection makes all that there is. What it adds to the record is stored
     * after it, so `destroy` must do without. A record with "from" starts as that saved copy, or
     * fails with ERR_NOT_FOUND. */
    int (*create)(const struct vm_spec *spec, cJSON *record, struct error *err);
    /* ERR_GONE if the VM is known to be no more. */
    struct stream *(*connect)(const struct vm_spec *spec, const cJSON *record,
                              struct guest_welcome *welcome, struct error *err);
    /* A VM that is gone already, or was never made, counts as destroyed. */
    int (*destroy)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    /* Called with no connection open. Either may find its work done already, and `resume` gives
     * ERR_GONE as `connect` does. Without them, the guest stops the job's processes; so it does if
     * `suspend` gives ERR_NOT_FOUND, which says that this VM has no way of its own. */
    int (*suspend)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    int (*resume)(const struct vm_spec *spec, cJSON *record, struct error *err);
    /* Between the jobs of a kept VM: ends all processes, and removes the workspace and the job's
     * folder. `create` with the same record brings it back. Without it, the guest clears up and
     * the VM is suspended. */
    int (*reset)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    /* Saves the disk of a running, idle VM as `copy`, a name like a VM's. The workspace is in it,
     * and the guest's own folder is not used again. `forget` gets the record with that name. */
    int (*save_snapshot)(const struct vm_spec *spec, const cJSON *record, const char *copy,
                         struct error *err);
    int (*delete_snapshot)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    /* Adds a record, enough for `destroy`, for each VM that exists, whoever's it is. */
    int (*list)(const struct vm_spec *spec, cJSON *records, struct error *err);
    /* For `reins check`: which limits hold, and what is not isolated. One line, with no end. */
    void (*describe)(const struct vm_spec *spec, struct buf *out);
    /* Removes what VMs that have ended by themselves left in the state folder. */
    void (*sweep)(const char *state);
};

extern const struct driver local_driver, ssh_driver, container_driver, qemu_driver, command_driver;

const struct driver *driver_for(const cJSON *settings);

enum driver_network {
    NETWORK_CLOSED,     /* the broker is the only way out */
    NETWORK_UNENFORCED, /* a command can go round the broker, unless a firewall stops it */
    NETWORK_OPENED,     /* the operator has given it a network in place of the broker */
};

enum driver_network driver_network(const cJSON *settings);
void drivers_sweep(const char *state);
/* How long a VM may go without a command before it is destroyed. */
double vm_idle_destroy_s(const cJSON *settings);
/* How long a VM outlives a server that does not come back. */
double vm_orphan_timeout_s(const cJSON *settings);
/* How long a VM may take to answer. */
double vm_response_timeout_s(const cJSON *settings);
struct timeout vm_timeout(const struct vm_spec *spec);
/* Starts the guest on a stream from a driver, or closes the stream. NULL passes through. */
struct stream *vm_meet_guest(const struct vm_spec *spec, struct stream *stream,
                             const struct guest_place *place, struct guest_welcome *welcome,
                             struct error *err);
