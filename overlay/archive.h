/* The overlay at rest: a zip. docs/overlays.md gives the format. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"

/* The same overlay gives the same bytes. The file appears whole or not at all. */
int archive_write(const char *path, const struct overlay *overlay, struct blobs *blobs,
                  struct error *err);
/* A zip is not trusted: every name, size and hash is checked. Its contents go to `pool`. */
int archive_read(const char *path, struct overlay *overlay, struct pool *pool, struct error *err);
/* The same for a zip that is open already; the pool takes it. */
int archive_load(zip_t *zip, struct overlay *overlay, struct pool *pool, struct error *err);
