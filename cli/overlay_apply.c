#include "cli/overlay_apply.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/confinement.h"
#include "overlay/apply.h"
#include "overlay/archive.h"

struct applying {
    const char *zip, *folder;
    bool check, reverse;
    struct apply_report report;
};

static int apply(struct applying *a, struct error *err)
{
    struct overlay overlay, reversed = {0};
    struct pool pool;
    pool_init(&pool);
    int result = archive_read(a->zip, &overlay, &pool, err);
    if (result == 0 && a->reverse && overlay.plain)
        result = error_set(err, ERR_USAGE, "Only an overlay that reins made can be reversed.",
                           "%s does not say what was there before", a->zip);
    if (result == 0 && a->reverse)
        reversed = overlay_reversed(&overlay);
    if (result == 0)
        result = apply_overlay(a->folder, a->reverse ? &reversed : &overlay, &pool, a->check,
                               &a->report, err);
    if (a->report.recovered)
        fputs("reins: an earlier apply had been cut off, and was undone first\n", stderr);
    /* The project is as it was, and no job waits: this is no reason to resume anything. */
    if (result < 0 && err->kind == ERR_UNAVAILABLE)
        err->kind = ERR_FAILED;
    overlay_release(&overlay);
    overlay_release(&reversed);
    pool_release(&pool);
    return result;
}

static void tell(FILE *to, const struct applying *a)
{
    const struct apply_report *report = &a->report;
    fprintf(to, "%s %zu file%s in %s", a->check ? "Would change" : "Changed", report->changed,
            report->changed == 1 ? "" : "s", same(a->folder, ".") ? "this folder" : a->folder);
    if (report->merged)
        fprintf(to, "; %zu merged with newer work", report->merged);
    if (report->already)
        fprintf(to, "; %zu had the change already", report->already);
    fputs(".\n", to);
}

int overlay_apply_and_tell(const char *zip, const char *folder, struct error *err)
{
    struct applying a = {.zip = zip, .folder = folder};
    int result = apply(&a, err);
    if (result == 0)
        tell(stderr, &a);
    list_release(&a.report.conflicts);
    return result;
}

static void print_report(const struct applying *a, bool fits)
{
    cJSON *root = cJSON_CreateObject();
    json_set_bool(root, "applied", fits && !a->check);
    json_set_number(root, "changed", fits ? (double)a->report.changed : 0);
    json_set_number(root, "merged", fits ? (double)a->report.merged : 0);
    json_set_number(root, "already", (double)a->report.already);
    json_set_strings(root, "conflicts", &a->report.conflicts);
    print_json(root);
    cJSON_Delete(root);
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct applying a = {.zip = arguments->words.items[0],
                         .folder = flag_text(arguments, "-C") ? flag_text(arguments, "-C") : ".",
                         .check = flag_text(arguments, "--check"),
                         .reverse = flag_text(arguments, "--reverse")};
    int code = confinement_enter_folder(a.zip, a.folder, err) < 0 ? -1 : apply(&a, err);
    if (wants_json(arguments) && (code == 0 || err->kind == ERR_CONFLICT)) {
        print_report(&a, code == 0);
        if (code < 0)
            print_error(err);
        code = code < 0 ? EXIT_CONFLICT : EXIT_DONE;
    } else if (code == 0) {
        tell(stdout, &a);
    }
    list_release(&a.report.conflicts);
    return code;
}

static const struct flag flags[] = {{"-C", "DIR", "the project's folder (default: this one)"},
                                    {"--check", NULL, "only find out whether it would apply"},
                                    {"--reverse", NULL, "take the changes out again"},
                                    {0}};

const struct command overlay_apply_command = {"overlay apply",
                                              "ZIP",
                                              "Write an overlay into a project, all or nothing",
                                              1,
                                              1,
                                              flags,
                                              .run = run,
                                              .ignores_server = true};
