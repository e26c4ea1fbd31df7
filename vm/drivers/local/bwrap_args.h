/* Fills the folder of a local sandbox, and builds the bubblewrap command that starts it. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* Appends the command to `argv`, and a note on each group of withheld files to `warnings`. `limits`
 * holds extra bubblewrap options. The writable folders may already exist, with whatever an earlier
 * sandbox left in them. */
int bwrap_args(const struct vm_spec *spec, const struct vm_folder *folder,
               const struct list *limits, struct list *argv, struct list *warnings,
               struct error *err);
/* Returns the path of the sshd to run in a sandbox, or NULL if none is installed. */
const char *box_sshd(void);
