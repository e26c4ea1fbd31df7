/* Pulls images, and removes again those that reins itself has pulled. The jobs of one state folder
 * agree through a file for each image, whichever process runs them. */
#pragma once
#include "vm/drivers/container/container_engine.h"

/* Pulls the image if the engine lacks it. Gives a descriptor; until that is closed, the image is
 * not removed. */
int container_image_hold(const struct engine *engine, const char *image, struct error *err);
/* Removes those beyond the "keep_images" last used, unless a container needs them. */
void container_images_trim(const struct engine *engine);
