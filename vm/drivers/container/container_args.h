/* What a container is started with. */
#pragma once
#include "vm/drivers/container/container_engine.h"

/* In the container. The first holds the guests, read-only; the second each job's folder. */
#define CONTAINER_GUESTS "/.reins/bin"
#define CONTAINER_JOBS "/.reins"

/* Puts the guest in the folder "guests" of a folder on the engine's machine, and gives the latter.
 */
char *container_install_guests(const struct engine *engine, const char *name, struct error *err);
/* Adds the engine's arguments for starting the VM of a record, which has its "root". */
int container_args(const struct vm_spec *spec, const cJSON *record, const char *image,
                   struct list *arguments, struct error *err);
/* For the guest: see box_limits_wanted. */
char *container_limits_wanted(const cJSON *settings);
void container_describe(const cJSON *settings, struct buf *out);
