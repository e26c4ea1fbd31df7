#include "actors/tools/files/page.h"

#define DEFAULT_PAGE_BYTES 16000

struct page page_of(const struct tool_call *call, size_t skip, const char *limit_name,
                    size_t default_limit)
{
    size_t limit = (size_t)json_count(call->arguments, limit_name, (int64_t)default_limit);
    bool is_explicit =
        json_get(call->arguments, limit_name) || json_get(call->settings, "max_bytes");
    return (struct page){.text = &call->text,
                         .skip = skip,
                         .limit = limit ? limit : SIZE_MAX,
                         .max_bytes = is_explicit ? call->max_bytes : DEFAULT_PAGE_BYTES};
}

bool page_next(struct page *page)
{
    if (page->seen++ < page->skip || page->shown == page->limit ||
        page->text->size >= page->max_bytes)
        return false;
    page->shown++;
    return true;
}

bool page_has_more(const struct page *page)
{
    return page->seen > page->skip + page->shown;
}
