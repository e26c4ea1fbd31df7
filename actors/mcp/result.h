/* Turns the result of an MCP tool into text for a model. */
#pragma once
#include "base/json.h"

/* Returns the number by which the text refers to the image. */
typedef size_t mcp_image_handler(void *context, const char *base64);

/* Adds the text, redacted and cut to about `max` bytes. Returns false if the result is an error.
 * Without `attach_image`, the text says that an image cannot be shown. */
bool mcp_result_text(struct buf *out, const cJSON *result, size_t max,
                     mcp_image_handler *attach_image, void *context);
