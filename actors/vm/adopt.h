/* Prepares the call with which a guest takes over the workspace of a snapshot; see CALL_ADOPT. */
#pragma once
#include "actors/vm/record.h"
#include "vm/protocol.h"

/* Appends the FILE_LISTING. `base` has the files of the snapshot's base. `hints` are two sets of
 * changes, either of which may be NULL, whose paths a job may have written. */
void adopt_add_listing(struct buf *listing, const struct vm_record *snapshot,
                       const struct tree *base, const struct tree *const hints[2]);
/* `is_inherited` means that the snapshot is the state of a subagent's parent. */
void adopt_add_script(struct buf *script, const struct vm_record *snapshot, bool is_inherited);
