/* Pulls container images, and later removes those that reins itself pulled. All processes that
 * share a state folder coordinate through one file per image. */
#pragma once
#include "vm/drivers/container/engine.h"

/* Pulls the image if the engine does not have it. Returns a descriptor that protects the image from
 * removal until it is closed, or -1. */
int container_images_acquire(const struct engine *engine, const char *image, struct error *err);
/* Removes the pulled images beyond the "keep_images" most recently used, unless a container uses
 * them. */
void container_images_trim(const struct engine *engine);
