/* Pagination: selects the part of a list of lines, files or matches that one result shows. */
#pragma once
#include "actors/tools/tool.h"

struct page {
    const struct buf *text;
    size_t skip, limit, max_bytes;
    size_t seen, shown; /* the numbers of items so far */
};

/* `limit_name` is the argument that sets the limit. If the call lacks it, the page is small. If it
 * is 0, only the tool's max_bytes limits the page. */
struct page page_of(const struct tool_call *call, size_t skip, const char *limit_name,
                    size_t default_limit);
/* Counts the next item, and returns whether to show it. */
bool page_next(struct page *page);
/* Whether there are items after the last one shown. */
bool page_has_more(const struct page *page);
