/* The part of a list of lines, files or matches that a result shows. */
#pragma once
#include "actors/tools/tool.h"

struct page {
    const struct buf *text;
    size_t skip, limit, max_bytes;
    size_t seen, shown;
};

/* `limit_name` is the argument that sets the limit. Without it, the page is a small one; with 0,
 * only the tool's max_bytes ends it. */
struct page page_of(const struct tool_call *call, size_t skip, const char *limit_name,
                    size_t default_limit);
/* Counts the next item, and says whether to show it. */
bool page_takes(struct page *page);
/* Whether an item has come after the last that was shown. */
bool page_has_more(const struct page *page);
