/* The images in a tool's result. A tool only attaches them. Before the job logs the result, a
 * worker resizes or tiles each one to fit the providers' limits, so no oversized image reaches a
 * model. */
#pragma once
#include "actors/tools/tool.h"

/* Attaches an image file that is the whole result. If it cannot be shown, the call fails. */
void images_attach_file(struct tool_call *call, const struct buf *file);
/* Attaches an image that is one part of a result. Returns its number, for the text to refer to. */
size_t images_attach_base64(struct tool_call *call, const char *base64);

/* A work_function whose body is a tool_call. Moves the attached images into the result's "image",
 * and adds to the text what was done to each one, or why it is not shown. */
int images_fit(void *body, const atomic_bool *cancelled, struct error *err);
/* Replaces images_fit for a model that does not accept images. */
void images_refuse(struct tool_call *call);
void images_release(struct tool_call *call);
