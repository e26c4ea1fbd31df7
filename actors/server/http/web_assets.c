#include "actors/server/http/web_assets.h"

#include "base/embed.h"

#define TYPE_html "text/html; charset=utf-8"
#define TYPE_css "text/css; charset=utf-8"
#define TYPE_js "text/javascript; charset=utf-8"
#define TYPE_svg "image/svg+xml"

/* clang-format off */
#define ASSETS(X) \
    X(api, js) X(approval, js) \
    X(base, css) X(call_view, js) X(changes_view, js) X(chart, js) X(composer, js) \
    X(controls, js) X(cost_page, js) X(dialog, js) X(diff, css) X(diff_view, js) X(dom, js) \
    X(drafts, js) X(entries, js) X(format, js) X(icon, svg) X(index, html) X(job, css) \
    X(job_actions, js) X(job_feed, js) X(job_form, js) X(job_list, js) X(job_page, js) \
    X(line_diff, js) X(main, js) X(markdown, js) X(memory_editor, js) X(memory_file, js) \
    X(memory_history, js) X(memory_page, js) X(memory_store, js) X(menu, js) X(pages, css) \
    X(patch, js) X(proposals_page, js) X(router, js) X(shortcuts, js) X(sign_in, js) X(sse, js) \
    X(states, js) X(theme, js) X(transcript, js) X(waiting, js)
/* clang-format on */

#define LINK(stem, kind) EMBED(web_##stem##_##kind, "web/" #stem "." #kind);
#define ROW(stem, kind)                                                                            \
    {#stem "." #kind, TYPE_##kind, web_##stem##_##kind, web_##stem##_##kind##_end},

ASSETS(LINK)

static const struct asset {
    const char *name, *type, *start, *end;
} assets[] = {ASSETS(ROW)};

bool web_asset(const char *name, struct buf *bytes, const char **type)
{
    for (const struct asset *asset = assets; asset < assets + COUNT(assets); asset++) {
        if (!streq(asset->name, name))
            continue;
        *bytes = (struct buf){.data = (char *)asset->start,
                              .size = (uintptr_t)asset->end - (uintptr_t)asset->start};
        *type = asset->type;
        return true;
    }
    return false;
}
