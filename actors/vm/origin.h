/* Decides which snapshot a job's new VM starts from, and which snapshots the VM is to make for
 * later jobs. In order of preference, it starts from the job's saved state, the cached setup, the
 * cached base, an earlier base of the same project, or nothing. The functions block. */
#pragma once
#include "actors/vm/snapshots.h"
#include "base/map.h"
#include "vm/driver.h"

struct machine;

struct origin {
    /* For the VM that is being prepared. */
    struct vm_record *state; /* the job's saved state, or NULL */
    struct vm_record *from;  /* NULL if it starts from nothing */
    struct tree *from_base;  /* the files of the snapshot's base, if `has_other_base` */
    struct vm_record *base_claim, *setup_claim; /* see snapshots_claim; may be NULL */
    bool has_other_base;

    /* These last from one VM to the next. */
    char *host;    /* where the last VM has left a snapshot, or NULL */
    char *vm_name; /* of a VM that has ended for its snapshot, which its successor gets; or NULL */
    struct snapshot_wait wait;
    struct map image_ids; /* a host -> what identify_image said there; until a VM is ready */
    struct list made;     /* the snapshots that it has tried to save, so that it never loops */
    struct list avoided;  /* the snapshots that have failed to start */
};

/* Sets `state`, and copies the VM of a subagent's parent for it if necessary. Fails with ERR_BUSY
 * while another subagent is doing that. */
int origin_find_state(struct machine *machine, const struct vm_spec *spec, struct error *err);
/* Returns the host that has what the VM should start from, or NULL if any will do. */
const char *origin_host(const struct origin *origin);
/* Decides for the VM in `record`, whose host is known, and fills in what that VM will hold. With
 * `claims`, it also reserves the snapshots to make, and fails with ERR_BUSY while another job is
 * making one of them. */
int origin_choose(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                  bool claims, struct error *err);
/* Fills in what the VM will hold, as origin_choose has decided. */
void origin_describe(const struct machine *machine, struct vm_record *record);
/* Returns true if the VM already has the job's base, and needs no history. */
bool origin_has_base(const struct origin *origin);

/* Saves the machine's VM under one of the origin's claims. Returns true if the VM has to be
 * destroyed, and replaced by one that starts from the snapshot. */
bool origin_save(struct machine *machine, struct vm_record **claim, const atomic_bool *cancelled);
/* Gives up the claims, and forgets what was chosen. */
void origin_reset(struct origin *origin, struct store *store);
/* Does not block. Any claims are collected once their job has stopped. */
void origin_release(struct origin *origin);
