/* Builds the engine's arguments for starting a container, and installs the guest that it mounts. */
#pragma once
#include "vm/drivers/container/engine.h"

/* Paths in the container: the read-only folder of guest programs, and the parent of each job's
 * folder. */
#define CONTAINER_GUESTS "/.reins/bin"
#define CONTAINER_JOBS "/.reins"

/* Installs the guest programs in ROOT/guests on the engine's machine. Returns ROOT, or NULL. */
char *container_install_guests(const struct engine *engine, const char *name, struct error *err);
/* Appends the engine's arguments for starting a VM. The record must already have its "root". */
int container_args(const struct vm_spec *spec, const cJSON *record, const char *image,
                   struct list *arguments, struct error *err);
/* Returns the limits as an argument for the guest (see box_limits_format). */
char *container_limits_format(const cJSON *settings);
void container_describe(const cJSON *settings, struct buf *out);
