/* Makes a layer behave like a plain folder by handling some renames and removals for the caller.
 * The kernel would refuse to remove or rename the layer's mount point (EBUSY), and to rename a
 * folder from the lower layer or move anything in or out (EXDEV). All other calls go to the
 * kernel. */
#pragma once
#include "vm/guest/box/box_supervisor.h"

/* Registers a layer. Call it after mounting the layer. */
void box_renames_add_layer(const char *target);
/* Handles a trapped rmdir, unlinkat or any form of rename. See CALL_TO_KERNEL for the result. */
int box_renames_answer(const struct trapped_call *call);
