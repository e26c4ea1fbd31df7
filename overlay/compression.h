/* Chooses how hard to compress a file in a zip or a patch. */
#pragma once
#include "overlay/tree.h"

/* Returns a level for zlib. A large file gets the fastest, or 0 if its start does not compress.
 * The level depends only on the content. Blocks. */
int compression_level(struct blobs *blobs, const struct entry *file);
