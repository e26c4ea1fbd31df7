/* A container's snapshots. A base or a setup is an image, localhost/NAME. The state of a job that
 * has ended is its stopped container, renamed to NAME, so saving it copies nothing. A follow-up
 * starts that container again, which adds no layer. It is committed to an image only when another
 * job wants to start from it. */
#pragma once
#include "vm/drivers/container/engine.h"

/* Appends the scripts that these functions run. */
void container_snapshots_scripts(struct list *scripts);

/* With `ends_vm`, the container must have been stopped. */
int container_snapshots_save(const struct engine *engine, const cJSON *record,
                             const char *workspace, struct vm_snapshot *snapshot,
                             struct error *err);
/* Starts the saved container as the VM, if the record allows that and the container has these
 * options. Returns true if it has, or -1. */
int container_snapshots_take(const struct engine *engine, const cJSON *record,
                             const struct list *options, struct error *err);
/* Undoes that for a VM that has not become ready. Does nothing for any other. */
int container_snapshots_give_back(const struct engine *engine, const cJSON *record,
                                  struct error *err);
/* Returns the snapshot's image, which is made now if necessary. Fails with ERR_NOT_FOUND if the
 * snapshot is gone. */
char *container_snapshots_image(const struct engine *engine, const char *name, struct error *err);

/* Appends a record for each snapshot's image. The engine finishes a commit even if reins is killed,
 * so an image can appear after its record has gone. */
int container_snapshots_list(const struct engine *engine, cJSON *records, struct error *err);
/* An image that a container still needs only loses its name. A later sweep removes it. */
int container_snapshots_delete_image(const struct engine *engine, const char *name,
                                     struct error *err);
void container_snapshots_sweep(const struct engine *engine);
/* The engines remove an image that has no name together with the last image that was made from it.
 * So this gives a name to one that the settings refer to by its id. */
int container_snapshots_protect(const struct engine *engine, const char *image, const char *id,
                                struct error *err);
