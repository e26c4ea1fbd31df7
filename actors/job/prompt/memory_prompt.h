/* Writes the part of the system prompt that lists the job's memories and skills. */
#pragma once
#include "store/memory/view.h"

/* Blocks. Appends the text to `out`. */
int memory_prompt_write(struct buf *out, const struct memory_context *context,
                        struct list *warnings, struct error *err);
