/* A snapshot is a VM's files, saved so that other VMs can start from them. */
#pragma once
#include "base/error.h"

/* The values are stored. */
enum snapshot_kind {
    SNAPSHOT_BASE = 'b',  /* a project's files and its git repository, and nothing else */
    SNAPSHOT_SETUP = 's', /* after the "setup" script */
    SNAPSHOT_JOB = 'j',   /* after a job's commands */
};

struct vm_snapshot {
    const char *name; /* has the form of a VM's name */
    enum snapshot_kind kind;
    /* The VM is destroyed next, so it may be stopped and its files moved instead of copied. It may
     * also have died already. */
    bool ends_vm;
    int64_t max_bytes; /* if the VM has written more, saving fails with ERR_QUOTA */
    int64_t bytes;     /* the result: the disk space that the snapshot adds */
};

/* How long an unused snapshot is kept, which is also the default of "state_s". */
#define SNAPSHOT_LIFETIME_S (7 * 86400)
#define DEFAULT_STATE_MB 10240

/* Fails with ERR_QUOTA if `bytes` is more than the snapshot may take. */
int snapshot_check_size(const struct vm_snapshot *snapshot, int64_t bytes, struct error *err);

/* Snapshots give way while their disk has less than 4 GB or a fifth of its size free. Returns how
 * many bytes it is short of that, which is negative if it has more. */
double snapshot_missing_disk_space(const char *folder);
