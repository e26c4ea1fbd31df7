/* What the store knows about a VM. A record is stored before its VM is created and removed after
 * it is destroyed, so no VM is ever unknown. The functions that take a store block. */
#pragma once
#include "overlay/tree.h"
#include "store/store.h"
#include "vm/snapshot.h"

/* A VM outlives an upgrade, with the guest and the workspace that the older release gave it. Raise
 * this when the server can no longer work with those. Such VMs and snapshots are then
 * replaced. */
#define RECORD_VERSION 1

/* Owners that are not jobs. Their keys begin with a slash, which no job's key does. */
#define OWNER_KEPT "/kept/"       /* a prefix: a kept VM between jobs */
#define OWNER_WARM "/warm-"       /* a prefix: a process's warm pool */
#define OWNER_SNAPSHOTS "/copies" /* a complete snapshot */
#define OWNER_NOBODY "/lost"      /* left for orphan_gc.c to destroy */

enum vm_state {
    VM_STATE_RUNNING,
    VM_STATE_ASLEEP,
    VM_STATE_UNATTENDED, /* it was running when its job's process went away */
};

/* The record owns its strings. All but `name` and `owner` may be NULL. record.c has the key under
 * which each field is stored. */
struct vm_record {
    char *name;
    char *owner; /* a job's key, or one of the OWNER_ keys */
    char *entry; /* the VM's name in the config; NULL for a VM that runs a check */
    /* That entry when the VM was created, without "env". It is borrowed from `json`. */
    const cJSON *settings;
    double created;
    enum vm_state state;
    double since; /* when `state` was set */
    char *site;   /* the only server that can reach it; see home_server.h */

    /* Set once the guest has answered. */
    char *instance;                /* the guest's id, which changes when the guest restarts */
    char *workspace, *memory_root; /* paths on the VM */
    char *workspace_id;            /* changes whenever the workspace is recreated */
    char *proxy_password;
    double version; /* the RECORD_VERSION of the release that set it up */
    bool ready;     /* setup is complete */
    bool suspended; /* the driver must resume it before connecting */
    char *warning;  /* for the user, until a call has reported it */

    char *kept_as; /* for a kept VM: its owner between jobs */
    char *warm_as; /* for a warm VM: see provision_warm_kind */
    char *from;    /* the snapshot that it was created from, and that it may still need */

    /* What the VM holds. A snapshot inherits these, and so do the VMs that start from it. */
    char *user;        /* whose job it was made for */
    char *base_tree;   /* the hash of the base's files */
    char *base_id;     /* differs if the base's files or repositories do */
    double setup_time; /* the guest's time when setup had ended */

    /* Only for a snapshot; see snapshots.h. Its `since` is when it was last used. */
    char *kind;     /* one letter, an enum snapshot_kind */
    char *lineage;  /* for a base that was built from nothing: the bases that may build on it */
    char *saved_by; /* for a job's state: that job's key */
    double bytes;
    bool is_shared; /* another job needs this state too */

    bool was_used;    /* for a kept VM: an earlier job has run on it */
    bool builds_base; /* see SNAPSHOTS_AS_LAYERS */
    bool is_snapshot; /* this is not a VM */
    bool is_gone;     /* this only tells a parked job that its VM was destroyed */

    /* The stored form, which also has what the driver added (see vm/driver.h). Only record_json
     * brings it up to date with the fields above. */
    cJSON *json;
};

struct vm_record_list {
    struct vm_record **items;
    size_t count;
};

struct vm_record *record_new(void);
/* Takes ownership of `json`. */
struct vm_record *record_parse(cJSON *json);
struct vm_record *record_copy(const struct vm_record *record);
void record_free(struct vm_record *record);
void record_list_release(struct vm_record_list *list);
/* Returns the record's own JSON, for the store or a driver. A driver may add to it. */
cJSON *record_json(const struct vm_record *record);

/* Copies `settings`, except "env", whose values must not be stored. */
void record_set_settings(struct vm_record *record, const cJSON *settings);
/* Returns the files that setup changed (see sync.h), or NULL. The caller drops the tree. */
struct tree *record_setup_changes(const struct vm_record *record);
void record_set_setup_changes(struct vm_record *record, const struct tree *changes);
/* Returns the host that the driver chose from a pool, or NULL. */
const char *record_host(const struct vm_record *record);
/* Returns 0 for a VM, and for NULL. */
enum snapshot_kind record_snapshot_kind(const struct vm_record *record);
/* Returns false for a snapshot, and for the marker of a destroyed VM. */
bool record_is_vm(const struct vm_record *record);
/* Returns true for a kept VM or a snapshot. */
bool record_outlasts_jobs(const struct vm_record *record);
const char *vm_state_name(enum vm_state state);

/* These work like their store_vm_ counterparts in store/vm_records.h. */
int record_get(struct store *store, const char *name, struct vm_record **record, struct error *err);
/* With no `owner`, this lists everything but the complete snapshots. */
int record_list(struct store *store, const char *owner, struct vm_record_list *list,
                struct error *err);
int record_list_where(struct store *store, const char *owner, const char *field, const char *value,
                      struct vm_record_list *list, struct error *err);
int record_put(struct store *store, const struct vm_record *record, struct error *err);
int record_add(struct store *store, const struct vm_record *record, struct error *err);
int record_take(struct store *store, struct vm_record *record, const char *owner,
                struct error *err);
int record_mark(struct store *store, const char *name, enum vm_state state, double since,
                struct error *err);
/* Like record_take, but logs a failure. Returns true if `owner` now has the VM. */
bool record_try_take(struct store *store, struct vm_record *record, const char *owner);

/* Appends the prefix that the names of all of this store's VMs have. */
int record_prefix(struct store *store, struct buf *prefix, struct error *err);
/* Returns a name for a VM. It is the same for the same `seed`, and random if that is NULL. */
char *record_name(struct store *store, const char *seed, struct error *err);
/* Returns true if the job with this key has not ended, or if that cannot be found out. */
bool record_owner_lives(struct store *store, const char *key);
/* Locks and returns a new key for an owner that is not a job. Once the lock is released, the
 * owner's VMs are orphans. */
char *record_new_owner(struct store *store, const char *prefix, struct error *err);
