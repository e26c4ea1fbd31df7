/* Finds the lines in which two texts differ. */
#pragma once
#include "base/buf.h"

struct diff_hunk {
    size_t old_line, old_count, new_line, new_count; /* lines count from 0 */
};

struct diff {
    struct diff_hunk *hunks; /* the caller frees them */
    size_t count;
};

/* With `smallest`, finds a minimal diff, which can take far longer. */
struct diff line_diff(const struct buf *old, const struct buf *new, bool smallest);
