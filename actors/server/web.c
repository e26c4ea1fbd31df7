#include "actors/server/web.h"

#include "base/embed.h"

#define TYPE_html "text/html; charset=utf-8"
#define TYPE_css "text/css; charset=utf-8"
#define TYPE_js "text/javascript; charset=utf-8"
#define TYPE_svg "image/svg+xml"

/* clang-format off */
#define ASSETS(X) \
    X(index, html)
/* clang-format on */

#define LINK(stem, kind) EMBED(web_##stem##_##kind, "actors/server/web/" #stem "." #kind);
#define ROW(stem, kind)                                                                            \
    {#stem "." #kind, TYPE_##kind, web_##stem##_##kind, web_##stem##_##kind##_end},

ASSETS(LINK)

static const struct asset {
    const char *name, *type, *start, *end;
} assets[] = {ASSETS(ROW)};

bool web_asset(const char *name, struct buf *bytes, const char **type)
{
    for (const struct asset *asset = assets; asset < assets + COUNT(assets); asset++) {
        if (!same(asset->name, name))
            continue;
        *bytes = (struct buf){.data = (char *)asset->start,
                              .size = (uintptr_t)asset->end - (uintptr_t)asset->start};
        *type = asset->type;
        return true;
    }
    return false;
}
