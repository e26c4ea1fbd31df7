/* Lays out a local box: its folder on this machine, and the bubblewrap command that starts it. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* The writable folders may be there already, with whatever an earlier box left in them.
 * `limits` are further options for bubblewrap. `warnings` name what is withheld. */
int bwrap_args(const struct vm_spec *spec, const struct vm_folder *folder,
               const struct list *limits, struct list *argv, struct list *warnings,
               struct error *err);
/* The sshd that a box runs, or NULL if this machine has none. */
const char *box_sshd(void);
