/* overlay ls and overlay diff. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "overlay/archive.h"
#include "overlay/patch.h"

typedef int show_function(const struct arguments *arguments, const struct overlay *overlay,
                          struct pool *pool, struct error *err);

static int with_overlay(const struct arguments *arguments, show_function *show, struct error *err)
{
    struct overlay overlay;
    struct pool pool;
    pool_init(&pool);
    int code = archive_read(arguments->words.items[0], &overlay, &pool, err) < 0
                   ? -1
                   : show(arguments, &overlay, &pool, err);
    overlay_release(&overlay);
    pool_release(&pool);
    return code;
}

static int list(const struct arguments *arguments, const struct overlay *overlay, struct pool *pool,
                struct error *err)
{
    (void)pool, (void)err;
    struct buf out = {0};
    if (wants_json(arguments)) {
        cJSON *manifest = overlay_manifest(overlay);
        print_json(manifest);
        cJSON_Delete(manifest);
        return EXIT_DONE;
    }
    for (size_t i = 0; i < tree_count(overlay->after); i++) {
        const struct entry *change = &overlay->after->entries[i];
        buf_printf(&out, "%-7s", overlay_op(overlay, change));
        path_quote(&out, "", change->path);
        buf_puts(&out, change->mode == MODE_LINK   ? "  (link)\n"
                       : change->mode == MODE_EXEC ? "  (executable)\n"
                                                   : "\n");
    }
    print_buf(&out);
    return EXIT_DONE;
}

/* Escape sequences in a file must not reach a terminal, where they could hide a change. */
static void print_for_terminal(const struct buf *patch)
{
    struct buf out = {0};
    text_escape(&out, buf_text(patch), patch->size);
    print_buf(&out);
}

static int diff(const struct arguments *arguments, const struct overlay *overlay, struct pool *pool,
                struct error *err)
{
    bool as_json = wants_json(arguments);
    if (!as_json && !isatty(STDOUT_FILENO))
        return patch_write(STDOUT_FILENO, overlay, &pool->blobs, NULL, err) < 0 && errno != EPIPE
                   ? -1
                   : EXIT_DONE;
    struct buf patch = {0};
    cJSON *root = cJSON_CreateObject();
    int code = patch_text(&patch, overlay, &pool->blobs, as_json,
                          json_set(root, "files", cJSON_CreateArray()), err);
    json_set_string(root, "patch", buf_text(&patch));
    if (code == 0)
        (as_json ? print_json(root) : print_for_terminal(&patch));
    cJSON_Delete(root);
    buf_release(&patch);
    return code;
}

static int run_ls(const struct arguments *arguments, struct error *err)
{
    return with_overlay(arguments, list, err);
}

static int run_diff(const struct arguments *arguments, struct error *err)
{
    return with_overlay(arguments, diff, err);
}

const struct command overlay_ls_command = {
    "overlay ls", "ZIP",         "List an overlay's changes", 1, 1,
    NULL,         .run = run_ls, .ignores_server = true};
const struct command overlay_diff_command = {
    "overlay diff",        "ZIP", "Print an overlay as a git patch", 1, 1, NULL, .run = run_diff,
    .ignores_server = true};
