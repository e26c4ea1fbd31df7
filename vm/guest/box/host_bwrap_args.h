/* Builds the bubblewrap commands for a sandbox on an ssh host. */
#pragma once
#include "vm/guest/box/host_box.h"

/* Creates the sandbox's writable folders, and lists those that its snapshots are to have. */
int host_bwrap_make_folders(const struct host_box *box, struct list *saved, struct error *err);
/* Appends the command that runs the daemon, with overlays of the snapshot's `layers` if there are
 * any. */
int host_bwrap_args(const struct host_box *box, const struct list *layers, struct list *argv,
                    struct error *err);
/* Appends a command that copies the layers into the writable folders. Unlike mounting, that needs
 * no capabilities. */
void host_bwrap_unpack_args(const struct host_box *box, const struct list *layers,
                            struct list *argv);
