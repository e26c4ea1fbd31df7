/* Helps a model to correct an edit whose old text is not in the file. */
#pragma once
#include "base/buf.h"

/* Adds the lines of `content` that are most similar to `wanted`, if any are similar. Points out a
 * difference in tabs, which would be hard to see. */
void closest_match_show(struct buf *out, const struct buf *content, const struct buf *wanted);
