#include "cli/commands/diff.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/changes/job_changes.h"
#include "cli/ui/console.h"
#include "cli/ui/transcript.h"
#include "overlay/patch.h"

static int print_stat(const struct arguments *arguments, const struct overlay *overlay,
                      struct blobs *blobs, struct error *err)
{
    struct buf out = {0};
    cJSON *root = cJSON_CreateObject(), *files = json_set(root, "files", cJSON_CreateArray());
    int code = patch_stats(overlay, blobs, files, err);
    if (code == 0 && wants_json(arguments))
        print_json(root);
    else if (code == 0)
        transcript_diffstat(&out, wants_colour(STDOUT_FILENO), files, SIZE_MAX);
    print_buf(&out);
    cJSON_Delete(root);
    return code;
}

/* Escape sequences in a file must not reach a terminal, where they could hide a change. */
static void print_for_terminal(const struct buf *patch)
{
    struct buf out = {0};
    text_escape(&out, buf_text(patch), patch->size);
    print_buf(&out);
}

int diff_print(const struct arguments *arguments, const struct overlay *overlay,
               struct blobs *blobs, struct error *err)
{
    bool as_json = wants_json(arguments);
    if (flag_text(arguments, "--stat"))
        return print_stat(arguments, overlay, blobs, err);
    if (!as_json && !isatty(STDOUT_FILENO))
        return patch_write(STDOUT_FILENO, overlay, blobs, NULL, err) < 0 && errno != EPIPE
                   ? -1
                   : EXIT_DONE;
    struct buf patch = {0};
    cJSON *root = cJSON_CreateObject(), *files = json_set(root, "files", cJSON_CreateArray());
    int code = patch_text(&patch, overlay, blobs, as_json, files, err);
    json_set_string(root, "patch", buf_text(&patch));
    if (code == 0 && as_json)
        print_json(root);
    else if (code == 0)
        print_for_terminal(&patch);
    cJSON_Delete(root);
    buf_release(&patch);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct job_changes changes;
    int code = job_changes_choose(&changes, arguments->client, err);
    if (code == 0)
        code = job_changes_narrow(&changes, err);
    if (code == 0)
        code = diff_print(arguments, &changes.overlay, &changes.pool.blobs, err);
    job_changes_release(&changes);
    return code;
}

static const struct flag flags[] = {
    {"-C", "DIR", "the project's folder (default: this repository, or this folder)"},
    {"--stat", NULL, "only list the files, with their added and removed lines"},
    {0}};

const struct command diff_command = {
    "diff",
    "[JOB] [PATH...]",
    "Print a job's changes; by default those of this project's newest job",
    0,
    SIZE_MAX,
    flags,
    run,
    USES_SERVICE};
