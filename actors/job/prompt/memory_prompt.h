#pragma once
#include "store/memory/view.h"

/* Adds what the system prompt says of the job's memories and skills. Blocks. */
int briefing_write(struct buf *out, const struct memory_context *pass, struct list *warnings,
                   struct error *err);
