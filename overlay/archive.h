/* Reads and writes an overlay as a zip. docs/overlays.md describes the format. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"

/* The same overlay always produces the same bytes. The file is replaced atomically. */
int archive_write(const char *path, const struct overlay *overlay, struct blobs *blobs,
                  struct error *err);
/* A zip is not trusted: every name, size and hash is checked. Its contents go to `pool`. */
int archive_read(const char *path, struct overlay *overlay, struct memory_blobs *pool,
                 struct error *err);
/* Like archive_read, for a zip that is already open. The pool takes ownership of it. */
int archive_load(zip_t *zip, struct overlay *overlay, struct memory_blobs *pool, struct error *err);
