/* Pulls container images, and later removes those that reins itself pulled. All processes that
 * share a state folder coordinate through one file per image. */
#pragma once
#include "vm/drivers/container/engine.h"

extern const char container_remove_image_script[];

/* Pulls the VM's image if the engine does not have it, and appends its id unless `id` is NULL.
 * Returns a descriptor that protects the image from removal until it is closed, or -1. */
int container_images_acquire(const struct engine *engine, struct buf *id, struct error *err);
/* Returns a descriptor that keeps others from changing the snapshot until it is closed, or -1. */
int container_images_lock_snapshot(const struct engine *engine, const char *name,
                                   struct error *err);
/* Returns the label, as KEY=VALUE, of this state folder's containers and snapshots of an image. */
char *container_images_label(const struct vm_spec *spec, const char *image);
/* Removes the pulled images beyond the "keep_images" most recently used, and their snapshots,
 * unless a container runs on them. */
void container_images_trim(const struct engine *engine);
