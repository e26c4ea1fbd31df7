/* The store's implementation of overlay/blobs.h. A small blob is a row of `blobs`. A large one is a
 * row of `large_blobs` that lists its chunks, which are small blobs. Schema 1 kept every blob in
 * `blobs`, and those rows are still read. */
#pragma once
#include "overlay/blobs.h"

/* They expect `self` to be the start of a struct store. */
extern const struct blobs store_blob_functions;
