#include "cli/changes/apply_overlay.h"
#include "cli/changes/destination.h"
#include "cli/context.h"
#include "overlay/archive.h"

static int read_zip(const struct arguments *arguments, struct overlay *overlay,
                    struct memory_blobs *pool, struct error *err)
{
    const char *zip = arguments->words.items[0];
    if (archive_read(zip, overlay, pool, err) < 0)
        return -1;
    if (overlay->plain && flag_text(arguments, "--reverse"))
        return error_set(err, ERR_USAGE, "Only an overlay that reins made can be reversed.",
                         "%s does not say what was there before", zip);
    return 0;
}

/* The zip is parsed only once the process is confined. Its prefix is not known until then, so
 * without -C the process is confined to the whole repository. */
static int run(const struct arguments *arguments, struct error *err)
{
    struct overlay overlay = {0};
    struct memory_blobs pool;
    memory_blobs_init(&pool);
    applying_catch_signals();
    struct context context = {.arguments = arguments};
    applying_learn_secrets(&context, NULL);
    context_close(&context);
    char *widest = destination_widest(arguments, err), *folder = NULL;
    if (widest && applying_confine(arguments, arguments->words.items[0], widest, err) == 0 &&
        read_zip(arguments, &overlay, &pool, err) == 0)
        folder = destination_of_zip(arguments, widest, overlay.prefix, err);
    if (folder && destination_check_repos(&overlay, folder, err) < 0)
        string_set(&folder, NULL);
    struct applying applying = {arguments, &overlay, &pool, .folder = folder};
    int code = folder ? applying_run(&applying, err) : -1;
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    free(widest);
    free(folder);
    return code;
}

static const struct flag flags[] = {
    {"-C", "DIR", "the project's folder (default: where the files came from)"},
    {"--check", NULL, "only find out whether it would apply"},
    {"--markers", NULL, "write conflicts into the files, instead of exiting with 6"},
    {"--again", NULL, "also apply what was applied before and has been undone since"},
    {"--reverse", NULL, "undo the changes"},
    {0}};

const struct command overlay_apply_command = {"overlay apply",
                                              "ZIP",
                                              "Write an overlay into a project, all or nothing",
                                              1,
                                              1,
                                              flags,
                                              .run = run,
                                              .scope = WORKS_ON_FILES};
