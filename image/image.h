/* Scales, tiles and re-encodes an image so that every model provider accepts it. The decoding runs
 * in a confined child process, because image codecs parse hostile input and this process has the
 * API keys. */
#pragma once
#include <stdatomic.h>

#include "base/buf.h"
#include "base/error.h"

/* Anthropic's limit for a request with more than 20 images. */
#define IMAGE_MAX_SIDE 2000
/* 5 MB in base64, the limit on Amazon Bedrock and Google Vertex AI. */
#define IMAGE_MAX_BYTES 3750000
#define IMAGE_MAX_TILES 8
/* For all tiles together, so that a few long screenshots do not fill a request. */
#define IMAGE_MAX_TOTAL_BYTES 5000000

#define IMAGE_MAX_INPUT_BYTES (100 * MIB)
#define IMAGE_MAX_INPUT_PIXELS 120000000
#define IMAGE_MAX_INPUT_SIDE 65535

/* The argument that starts reins as the child process. */
#define IMAGE_CHILD_ARGUMENT "--fit-image"

struct fitted_image {
    struct buf tiles[IMAGE_MAX_TILES]; /* each is a whole image file */
    size_t count;
    struct buf description; /* for the model: the original's type and size, and what was changed */
};

/* Returns the media type according to the first bytes, or NULL unless it is PNG, JPEG, GIF or
 * WebP. */
const char *image_type(const struct buf *file);

/* Blocks until the child ends. A file that needs no change becomes the only tile, byte for byte.
 * Release `fitted` after a failure too. */
int image_fit(const struct buf *file, const atomic_bool *cancelled, struct fitted_image *fitted,
              struct error *err);
void fitted_image_release(struct fitted_image *fitted);

/* The child's main function. */
_Noreturn void image_child_main(void);
