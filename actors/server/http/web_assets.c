#include "actors/server/http/web_assets.h"

#include "base/embed.h"

#ifndef WEB_LIBRARIES
#define WEB_LIBRARIES "build/web"
#endif

#define TYPE_html "text/html; charset=utf-8"
#define TYPE_css "text/css; charset=utf-8"
#define TYPE_js "text/javascript; charset=utf-8"
#define TYPE_svg "image/svg+xml"

/* clang-format off */
#define ASSETS(X, IN_FOLDER, LIBRARY) \
    X(api, js) X(approval, js) X(base, css) X(chart, js) X(composer, js) X(controls, js) \
    X(cost_page, js) X(dialog, js) X(dom, js) X(drafts, js) X(format, js) X(icon, svg) \
    X(images, js) X(index, html) X(job, css) X(job_actions, js) X(job_feed, js) X(job_form, js) \
    X(job_list, js) X(job_page, js) X(main, js) X(markdown, js) X(memory_editor, js) \
    X(memory_file, js) X(memory_history, js) X(memory_page, js) X(memory_store, js) X(menu, js) \
    X(pages, css) X(proposals_page, js) X(question, js) X(router, js) X(shortcuts, js) \
    X(login_page, js) X(sign_on, js) \
    X(sign_in, js) X(sse, js) X(states, js) X(theme, js) X(waiting, js) \
    IN_FOLDER(admin, admin, css) IN_FOLDER(admin, audit, js) IN_FOLDER(admin, groups, js) \
    IN_FOLDER(admin, page, js) IN_FOLDER(admin, running, js) IN_FOLDER(admin, table, js) \
    IN_FOLDER(admin, tokens, js) IN_FOLDER(admin, users, js) \
    IN_FOLDER(changes, browser, js) IN_FOLDER(changes, changes, css) \
    IN_FOLDER(changes, comment_card, js) IN_FOLDER(changes, file_tree, js) \
    IN_FOLDER(changes, file_view, js) IN_FOLDER(changes, line_picker, js) \
    IN_FOLDER(changes, patch, js) IN_FOLDER(changes, review, js) \
    IN_FOLDER(changes, review_bar, js) IN_FOLDER(changes, view, js) \
    IN_FOLDER(code, code, css) IN_FOLDER(code, diff_view, js) IN_FOLDER(code, highlight, js) \
    IN_FOLDER(code, highlight_worker, js) IN_FOLDER(code, line_diff, js) \
    IN_FOLDER(terminal, connection, js) IN_FOLDER(terminal, terminal, css) \
    IN_FOLDER(terminal, view, js) \
    IN_FOLDER(transcript, call_view, js) IN_FOLDER(transcript, entries, js) \
    IN_FOLDER(transcript, live_output, js) IN_FOLDER(transcript, session_notes, js) \
    IN_FOLDER(transcript, view, js) \
    LIBRARY(prism, js) LIBRARY(xterm, css) LIBRARY(xterm, js)
/* clang-format on */

#define LINK(stem, kind) EMBED(web_##stem##_##kind, "web/" #stem "." #kind);
#define LINK_IN_FOLDER(folder, stem, kind)                                                         \
    EMBED(web_##folder##_##stem##_##kind, "web/" #folder "/" #stem "." #kind);
#define LINK_LIBRARY(stem, kind) EMBED(web_lib_##stem##_##kind, WEB_LIBRARIES "/" #stem "." #kind);

#define NAMED_ROW(name, symbol, kind) {name, TYPE_##kind, symbol, symbol##_end},
#define ROW(stem, kind) NAMED_ROW(#stem "." #kind, web_##stem##_##kind, kind)
#define ROW_IN_FOLDER(folder, stem, kind)                                                          \
    NAMED_ROW(#folder "/" #stem "." #kind, web_##folder##_##stem##_##kind, kind)
#define ROW_LIBRARY(stem, kind) ROW_IN_FOLDER(lib, stem, kind)

ASSETS(LINK, LINK_IN_FOLDER, LINK_LIBRARY)

static const struct asset {
    const char *name, *type, *start, *end;
} assets[] = {ASSETS(ROW, ROW_IN_FOLDER, ROW_LIBRARY)};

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
