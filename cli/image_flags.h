/* Attaches image files to a task or a message. */
#pragma once
#include "cli/command.h"

#define IMAGE_FLAG                                                                                 \
    {                                                                                              \
        "--image", "FILE", "show the model a PNG, JPEG, GIF or WebP file; may be repeated"         \
    }

/* Adds the file to the "images" of OP_SUBMIT's or OP_SEND's parameters. */
int image_flags_add_file(cJSON *params, const char *path, struct error *err);
/* Does that for each --image. */
int image_flags_add(cJSON *params, const struct arguments *arguments, struct error *err);
