/* overlay ls and overlay diff. */
#include "base/path.h"
#include "cli/commands/diff.h"
#include "overlay/archive.h"

typedef int show_function(const struct arguments *arguments, const struct overlay *overlay,
                          struct memory_blobs *pool, struct error *err);

static int with_overlay(const struct arguments *arguments, show_function *show, struct error *err)
{
    struct overlay overlay;
    struct memory_blobs pool;
    memory_blobs_init(&pool);
    int code = archive_read(arguments->words.items[0], &overlay, &pool, err);
    if (code == 0)
        code = show(arguments, &overlay, &pool, err);
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    return code;
}

static int list(const struct arguments *arguments, const struct overlay *overlay,
                struct memory_blobs *pool, struct error *err)
{
    (void)pool;
    (void)err;
    struct buf out = {0};
    if (wants_json(arguments)) {
        cJSON *manifest = overlay_manifest(overlay);
        print_json(manifest);
        cJSON_Delete(manifest);
        return EXIT_DONE;
    }
    for (size_t i = 0; i < tree_count(overlay->after); i++) {
        const struct entry *change = tree_at(overlay->after, i);
        buf_printf(&out, "%-7s", overlay_op(overlay, change));
        path_quote(&out, "", change->path);
        if (change->mode == MODE_LINK)
            buf_puts(&out, "  (link)");
        else if (change->mode == MODE_EXEC)
            buf_puts(&out, "  (executable)");
        buf_putc(&out, '\n');
    }
    print_buf(&out);
    return EXIT_DONE;
}

static int diff(const struct arguments *arguments, const struct overlay *overlay,
                struct memory_blobs *pool, struct error *err)
{
    return diff_print(arguments, overlay, &pool->blobs, err);
}

static int run_ls(const struct arguments *arguments, struct error *err)
{
    return with_overlay(arguments, list, err);
}

static int run_diff(const struct arguments *arguments, struct error *err)
{
    return with_overlay(arguments, diff, err);
}

static const struct flag diff_flags[] = {
    {"--stat", NULL, "only list the files, with their added and removed lines"}, {0}};

const struct command overlay_ls_command = {
    "overlay ls", "ZIP",         "List an overlay's changes", 1, 1,
    NULL,         .run = run_ls, .scope = WORKS_ON_FILES};
const struct command overlay_diff_command = {"overlay diff",
                                             "ZIP",
                                             "Print an overlay as a git patch",
                                             1,
                                             1,
                                             diff_flags,
                                             .run = run_diff,
                                             .scope = WORKS_ON_FILES};
