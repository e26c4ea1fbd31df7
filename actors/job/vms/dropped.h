/* Describes changed paths that stay on the VM and are not delivered. Each entry is the letter of an
 * enum left_out_reason, followed by the path. */
#pragma once
#include "base/strlist.h"

/* Adds a sentence for each reason that occurs, between `before` and `after`. */
void dropped_describe(struct buf *out, const struct list *entries, const char *before,
                      const char *after);
