#pragma once
#include "base/buf.h"

/* For text that was not found: adds the lines of `content` that are most like it, if any are, and
 * says how they differ where that cannot be seen. */
void closest_match_show(struct buf *out, const struct buf *content, const struct buf *wanted);
