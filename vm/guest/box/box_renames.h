/* Makes a layer behave like a plain folder. The kernel alone would refuse to remove or rename the
 * layer itself (EBUSY), to rename a folder that came with it, and to move anything in or out
 * (EXDEV). All other calls are left to the kernel. */
#pragma once
#include "vm/guest/box/box_supervisor.h"

/* After it is mounted, and while BOX_LAYERS can still be opened. */
void box_renames_add_layer(const char *target);
/* For rmdir, unlinkat and the forms of rename. */
int box_renames_answer(const struct trapped_call *call);
