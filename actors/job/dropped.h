/* Changed paths that stay on the VM. An entry is a left_out_reason's letter and the path. */
#pragma once
#include "base/strlist.h"

/* Adds a sentence for each reason that occurs, between `before` and `after`. */
void dropped_describe(struct buf *out, const struct list *entries, const char *before,
                      const char *after);
