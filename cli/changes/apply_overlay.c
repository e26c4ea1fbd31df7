#include "cli/changes/apply_overlay.h"

#include <signal.h>
#include <stdio.h>
#include <sys/single_threaded.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/changes/preview.h"
#include "cli/client/http/server_link.h"
#include "cli/commands/diff.h"
#include "cli/confine/confinement.h"
#include "cli/ui/job_report.h"
#include "overlay/receipt.h"

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static atomic_bool is_deferring, is_interrupted;
static atomic_int interruption;

static int exit_code_of_signal(int number)
{
    return number == SIGINT ? EXIT_CANCELLED : EXIT_PARKED;
}

static void on_signal(int number)
{
    static const char message[] = "reins: the apply was interrupted\nNothing was changed.\n";
    interruption = number;
    is_interrupted = true;
    if (is_deferring)
        return;
    ssize_t wrote = write(STDERR_FILENO, message, sizeof message - 1);
    (void)wrote;
    _exit(exit_code_of_signal(number));
}

void applying_catch_signals(void)
{
    set_stop_signal_handler(on_signal);
}

const atomic_bool *applying_defer_signals(void)
{
    is_deferring = true;
    applying_catch_signals();
    /* A SIGTERM that came as the job ended has set a timer, which would end the process. */
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return &is_interrupted;
}

void applying_learn_secrets(struct context *context, const char *config)
{
    struct error err;
    /* Applying needs no config, and the secrets that the job itself found are still checked. */
    if (context_load_config(context, config, &err) == 0)
        delivery_learn_secrets(&context->config, NULL, NULL);
    else
        log_failure(LOG_DEBUG, &err, "cannot read the config for its secrets");
}

int applying_check(const struct delivery *delivery, struct error *err)
{
    if (delivery_check(delivery, err) == 0)
        return 0;
    if (err->kind == ERR_CONFLICT) {
        err->kind = ERR_USAGE;
        error_context(err, "nothing was applied");
    }
    return -1;
}

static bool only_checks(const struct arguments *arguments)
{
    return flag_text(arguments, "--check") || flag_text(arguments, "--preview");
}

int applying_confine(const struct arguments *arguments, const char *zip, const char *folder,
                     struct error *err)
{
    /* Landlock must come before the first thread, and looking up a server's name starts one. */
    if (!__libc_single_threaded)
        return 0;
    struct error failure;
    char *state = context_state_folder(arguments), *receipts = path_join(state, RECEIPTS_FOLDER);
    /* If this fails, the user is warned when the receipt cannot be written. */
    if (!only_checks(arguments) && folder_make(receipts, 0700, &failure) < 0)
        log_failure(LOG_DEBUG, &failure, "cannot make the folder for receipts");
    int result = confinement_enter_folder(zip, folder, receipts, err);
    free(receipts);
    free(state);
    return result;
}

static void suggest_markers(const struct applying *a, struct error *err)
{
    struct buf command = {0};
    job_report_add_command(&command, a->arguments, "apply", a->job_name);
    buf_trim(&command);
    if (flag_text(a->arguments, "-C"))
        job_report_add_flag(&command, "-C", flag_text(a->arguments, "-C"));
    error_remedy(
        err,
        "Nothing was changed. `%s --markers` writes the conflicts into the files, for you "
        "to resolve. Or commit the changes to a new branch with --branch NAME, or have the "
        "job merge them with `reins send --apply`.",
        command.data);
    buf_release(&command);
}

static int check_delivery(const struct applying *a, struct error *err)
{
    struct tree *chosen = NULL;
    struct error unmatched;
    if (flag_text(a->arguments, "--reverse"))
        return 0;
    /* A path that matches nothing here may be an earlier round's. Then every change is checked. */
    if (!a->paths || pathspec_select(a->paths, a->overlay->after, &chosen, &unmatched) < 0)
        tree_set(&chosen, tree_retain(a->overlay->after));
    int result = applying_check(
        &(struct delivery){DELIVER_TO_FOLDER, a->overlay, chosen, &a->pool->blobs, a->folder}, err);
    tree_drop(chosen);
    return result;
}

/* `planned` may be NULL. */
static int apply(const struct applying *a, struct apply_report *report, struct overlay *planned,
                 struct error *err)
{
    const struct arguments *arguments = a->arguments;
    if (check_delivery(a, err) < 0)
        return exit_code_of_error(err);
    bool after_job = flag_text(arguments, "--apply"); /* there, --check names a command */
    char *state = context_state_folder(arguments), *receipts = receipts_folder(state, a->folder);
    struct apply_options options = {.check = !after_job && only_checks(arguments),
                                    .reverse = flag_text(arguments, "--reverse"),
                                    .markers = flag_text(arguments, "--markers"),
                                    .again = flag_text(arguments, "--again"),
                                    .receipts = receipts,
                                    .job = a->job_id,
                                    .paths = a->paths,
                                    .planned = planned,
                                    .cancelled = applying_defer_signals()};
    int result = apply_overlay(a->folder, a->overlay, a->pool, &options, report, err);
    free(receipts);
    free(state);
    if (report->recovered)
        fputs("reins: an earlier apply had been cut off, and was undone first\n", stderr);
    if (result == 0)
        return EXIT_DONE;
    if (err->kind == ERR_CANCELLED) {
        error_fill(err, ERR_CANCELLED, "Nothing was changed.", "the apply was interrupted by SIG%s",
                   sigabbrev_np(interruption));
        return exit_code_of_signal(interruption);
    }
    if (err->kind == ERR_CONFLICT && a->job_name)
        suggest_markers(a, err);
    /* ERR_UNAVAILABLE would give the exit code of a parked job, but there is nothing to resume. */
    if (err->kind == ERR_UNAVAILABLE)
        err->kind = ERR_FAILED;
    return exit_code_of_error(err);
}

static void print_warnings(const struct apply_report *report)
{
    if (report->unrecorded.kind) {
        struct error warning;
        error_fill(&warning, ERR_NONE,
                   "A later round of the job may then conflict. Give --state a folder that you can "
                   "write to.",
                   "warning: this apply was not recorded: %s", report->unrecorded.cause);
        print_error(&warning);
    }
    if (is_interrupted)
        fprintf(stderr, "reins: SIG%s came too late to stop the apply. All changes were applied.\n",
                sigabbrev_np(interruption));
}

static void warn_of_earlier_work(const struct applying *a)
{
    struct error warning;
    error_fill(&warning, ERR_NONE, NULL,
               "warning: the work before the last `send --apply` or `send -C` is part of the "
               "job's base, and is not applied again");
    error_remedy(&warning, "`reins apply %s --branch NAME` commits all of the job's work.",
                 a->job_name);
    print_error(&warning);
}

static void add_names(struct buf *out, const char *heading, const struct list *paths)
{
    if (!paths->count)
        return;
    buf_printf(out, "%s:\n", heading);
    for (size_t i = 0; i < paths->count; i++) {
        buf_puts(out, "  ");
        path_quote(out, "", paths->items[i]);
        buf_putc(out, '\n');
    }
}

static void add_folder(struct buf *out, const struct applying *a)
{
    const char *given = flag_text(a->arguments, "-C");
    char *here = realpath(".", NULL);
    if (streq(here, a->folder))
        buf_puts(out, "this folder");
    else
        buf_puts(out, given ? given : a->folder);
    free(here);
}

static void print_summary(FILE *to, const struct applying *a, const struct apply_report *report,
                          bool check)
{
    struct buf out = {0};
    buf_printf(&out, "%s %zu file%s in ", check ? "Would change" : "Changed", report->changed,
               report->changed == 1 ? "" : "s");
    add_folder(&out, a);
    if (report->merged)
        buf_printf(&out, "; %zu merged with newer work", report->merged);
    if (report->already)
        buf_printf(&out, "; %zu had the change already", report->already);
    buf_puts(&out, ".\n");
    if (report->is_superseded)
        buf_puts(&out, "A later round of this job is applied already. --again goes back to this "
                       "one.\n");
    add_names(&out, "Left as you reverted them (--again applies them again)", &report->reverted);
    add_names(&out, "Resolve the conflict markers in", &report->marked);
    add_names(&out, "Not applied, since markers cannot show the conflict; your version stays in",
              &report->conflicts);
    print_text(to, "%s", out.data);
    fflush(to);
    buf_release(&out);
}

static void print_json_report(const struct applying *a, const struct apply_report *report,
                              const struct overlay *planned, bool fits)
{
    bool check = only_checks(a->arguments);
    cJSON *root = cJSON_CreateObject();
    json_set_bool(root, "applied", fits && !check);
    json_set_number(root, "changed", fits ? (double)report->changed : 0);
    json_set_number(root, "merged", fits ? (double)report->merged : 0);
    json_set_number(root, "already", (double)report->already);
    struct list conflicts = {0};
    list_extend(&conflicts, &report->conflicts);
    list_extend(&conflicts, &report->marked);
    list_sort(&conflicts);
    json_set_strings(root, "conflicts", &conflicts);
    json_set_strings(root, "marked", &report->marked);
    json_set_strings(root, "reverted", &report->reverted);
    if (planned) {
        json_set(root, "files", preview_files(planned, &a->pool->blobs));
        json_set_string(root, "digest", overlay_digest(a->overlay).text);
    }
    print_json(root);
    cJSON_Delete(root);
    list_release(&conflicts);
}

int applying_run(const struct applying *a, struct error *err)
{
    struct apply_report report = {0};
    struct overlay changes = {0};
    struct overlay *planned = flag_text(a->arguments, "--preview") ? &changes : NULL;
    bool check = only_checks(a->arguments);
    int code = apply(a, &report, planned, err);
    bool has_report = code == EXIT_DONE || code == EXIT_CONFLICT;
    if (code == EXIT_DONE && !check)
        print_warnings(&report);
    if (has_report && report.starts_over && a->has_earlier_work)
        warn_of_earlier_work(a);
    if (has_report && wants_json(a->arguments))
        print_json_report(a, &report, planned, code == EXIT_DONE);
    else if (code == EXIT_DONE && planned)
        has_report = diff_print(a->arguments, planned, &a->pool->blobs, err) == 0;
    else if (code == EXIT_DONE)
        print_summary(stdout, a, &report, check);
    if (code == EXIT_CONFLICT)
        print_error(err);
    if (code == EXIT_PARKED)
        err->kind = ERR_UNAVAILABLE;
    overlay_release(&changes);
    apply_report_release(&report);
    return has_report ? code : -1;
}

int applying_after_job(const struct applying *a, struct error *err)
{
    struct apply_report report = {0};
    struct sigaction before[COUNT(stop_signals)];
    for (size_t i = 0; i < COUNT(stop_signals); i++)
        sigaction(stop_signals[i], NULL, &before[i]);
    int code = apply(a, &report, NULL, err);
    if (code == EXIT_DONE) {
        print_warnings(&report);
        print_summary(stderr, a, &report, false);
    }
    for (size_t i = 0; i < COUNT(stop_signals); i++)
        sigaction(stop_signals[i], &before[i], NULL);
    apply_report_release(&report);
    /* The job has run, so the exit code for wrong usage would mislead. */
    return code == EXIT_USAGE ? EXIT_FAILED : code;
}
