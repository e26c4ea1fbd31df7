/* The interface of a driver, which creates, connects to and destroys one kind of VM. Everything
 * else about VMs is the same for all drivers. A driver's functions block, so they run on worker
 * threads. */
#pragma once
#include "base/json.h"
#include "vm/bootstrap.h"
#include "vm/snapshot.h"

/* What a driver is told about the VM that a job needs. */
struct vm_spec {
    const cJSON *settings; /* the VM's entry in the config */
    const char *state;     /* the path of the state folder */
    const char *project;   /* the project's folder on this machine, or NULL */
    /* The project's dependency folders, such as node_modules. One that is hoisted above the project
     * starts with "../". */
    struct list dependencies;
    const char *start; /* the folder in which commands start, relative to the project */
    const char *hide;  /* ignore rules for files that the VM must not see */
    /* The paths of the project's credential files, which `hide` covers too. */
    const cJSON *withheld;
    /* Appends every secret that this process knows, in each of its encodings. */
    void (*list_secrets)(struct list *forms);
    /* For `create` only: writes the files of the task's "build" into an empty folder. */
    int (*write_build_files)(const struct vm_spec *spec, const char *folder, struct error *err);
    void *store;             /* for that function */
    bool personal;           /* the VM may use the toolchains of the user who runs reins */
    const cJSON *vms_in_use; /* for `place` only: the records of the VMs in use */
    /* Rises each time a process takes over the job. The guest refuses lower epochs. */
    uint32_t epoch;
    const atomic_bool *cancelled;
};

enum snapshot_method {
    SNAPSHOTS_NONE,
    SNAPSHOTS_AS_COPIES, /* a VM is copied, and can continue afterwards */
    /* Saving a VM that ends takes no copying. So to save a base or a setup, the VM is ended, and a
     * new one starts from the snapshot. A VM that is to build a base has "builds_base" in its
     * record. */
    SNAPSHOTS_AS_LAYERS,
};

/* A VM's record is the JSON object that the store keeps about it. It has the VM's "name" and the
 * key of its "job". A driver adds what it needs to find the VM again, such as the "host". It may
 * also add "env" (variables), "excluded" (workspace paths), "warnings" and "has_cache" (the guest
 * caches base files for later jobs on the host).
 *
 * Every function except `connect` and `destroy` may be NULL. */
struct driver {
    const char *name;
    /* Decides where the VM will run. It must be quick and have no side effects, because the record
     * is stored only afterwards. If the record has a "host", that one is chosen unless it is down.
     * Fails with ERR_BUSY if there is no capacity at the moment. */
    int (*place)(const struct vm_spec *spec, cJSON *record, struct error *err);
    /* Creates the VM; NULL if connecting is enough. What it adds to the record is stored only after
     * it returns, so `destroy` must work without that. If the record has "from", the VM starts from
     * that snapshot, or fails with ERR_NOT_FOUND. With "may_take_from", no other job needs the
     * snapshot, so the VM may use it up. If it also has "keeps_base" and is destroyed before it is
     * "ready", it is still as good as the snapshot. */
    int (*create)(const struct vm_spec *spec, cJSON *record, struct error *err);
    /* Returns a stream to the guest. Fails with ERR_GONE if the VM is known not to exist any
     * more. */
    struct stream *(*connect)(const struct vm_spec *spec, const cJSON *record,
                              struct guest_welcome *welcome, struct error *err);
    /* Also succeeds if the VM is already gone or was never created. */
    int (*destroy)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    /* Both are called with no connection open, and succeed if the VM is already in that state.
     * `resume` can fail with ERR_GONE, like `connect`. If they are NULL, or `suspend` fails with
     * ERR_NOT_FOUND because this VM cannot be suspended, the guest stops the job's processes
     * instead. */
    int (*suspend)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    int (*resume)(const struct vm_spec *spec, cJSON *record, struct error *err);
    /* Cleans a kept VM between two jobs: kills all processes, and removes the workspace and the
     * job's folder. `create` with the same record starts it again. If this is NULL, the guest
     * cleans up and the VM is suspended. */
    int (*reset)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    /* NULL means SNAPSHOTS_NONE. */
    enum snapshot_method (*snapshot_method)(const cJSON *settings);
    /* Appends text that changes whenever the image that the settings name does. If a driver with
     * SNAPSHOTS_AS_COPIES lacks this, its bases are not cached. The record has only the "host". */
    int (*identify_image)(const struct vm_spec *spec, const cJSON *record, struct buf *id,
                          struct error *err);
    /* Saves a VM's files, but not its processes. The snapshot includes the workspace; the guest's
     * own folder is not reused. The VM may be running another process's job, or be suspended.
     * `delete_snapshot` is given a record with the snapshot's name. */
    int (*save_snapshot)(const struct vm_spec *spec, const cJSON *record,
                         struct vm_snapshot *snapshot, struct error *err);
    int (*delete_snapshot)(const struct vm_spec *spec, const cJSON *record, struct error *err);
    size_t max_snapshots; /* on one host; 0 for the default */
    /* Appends a record for every VM that exists, whoever created it, with enough for `destroy`.
     * One with "is_copy" is a snapshot, for `delete_snapshot`. */
    int (*list)(const struct vm_spec *spec, cJSON *records, struct error *err);
    /* For `reins check`: appends one line, without a newline, on the limits and the isolation. */
    void (*describe)(const struct vm_spec *spec, struct buf *out);
    /* Removes from the state folder the leftovers of VMs that have exited by themselves. The
     * files of those named in `recorded` may still be saved. */
    void (*sweep)(const char *state, const struct list *recorded);
};

extern const struct driver local_driver, ssh_driver, container_driver, qemu_driver, command_driver;

/* Returns the driver that a VM's config entry names. */
const struct driver *driver_for(const cJSON *settings);

enum driver_network {
    NETWORK_CLOSED,     /* the broker is the only way out */
    NETWORK_UNENFORCED, /* a command can bypass the broker, unless a firewall stops it */
    NETWORK_OPENED,     /* the operator has configured a network instead of the broker */
};

enum driver_network driver_network(const cJSON *settings);
enum snapshot_method driver_snapshot_method(const cJSON *settings);
void drivers_sweep(const char *state, const struct list *recorded);
/* Returns how long a VM may go without a command before it is destroyed. */
double vm_idle_destroy_s(const cJSON *settings);
/* Returns how long a VM waits for a lost server before it cleans up. */
double vm_orphan_timeout_s(const cJSON *settings);
double vm_setup_timeout_s(const cJSON *settings);
/* Returns how long a VM may take to answer. */
double vm_response_timeout_s(const cJSON *settings);
/* Returns a timeout of vm_response_timeout_s from now, which cancelling the job also ends. */
struct timeout vm_timeout(const struct vm_spec *spec);
/* Starts the guest over a stream to a shell, and returns the stream. On failure it closes the
 * stream and returns NULL. A NULL stream is returned as it is, so calls can be chained. */
struct stream *vm_connect_guest(const struct vm_spec *spec, struct stream *stream,
                                const struct guest_options *options, struct guest_welcome *welcome,
                                struct error *err);
