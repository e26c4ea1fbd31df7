#include "cli/ui/job_report.h"

#include <unistd.h>

#include "base/ignore.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/ui/approval_prompt.h"
#include "cli/ui/pull_requests.h"
#include "cli/ui/transcript.h"

#define FILES_SHOWN 40
#define LEFT_OUT_SHOWN 5

void job_report_add_flag(struct buf *out, const char *name, const char *value)
{
    buf_printf(out, " %s ", name);
    transcript_word(out, value);
}

void job_report_add_command(struct buf *out, const struct arguments *arguments, const char *verb,
                            const char *name)
{
    static const char *const places[] = {"--state", "--server"};
    buf_printf(out, "reins %s ", verb);
    transcript_word(out, name);
    for (size_t i = 0; i < COUNT(places); i++)
        if (flag_text(arguments, places[i]))
            job_report_add_flag(out, places[i], flag_text(arguments, places[i]));
    buf_putc(out, '\n');
}

static void add_review(struct buf *out, const struct arguments *arguments, const char *name,
                       const char *project)
{
    const char *given = flag_text(arguments, "--ref") ? NULL : flag_text(arguments, "-C");
    buf_puts(out, "To review:    ");
    job_report_add_command(out, arguments, "diff", name);
    buf_puts(out, "To apply:     ");
    job_report_add_command(out, arguments, "apply", name);
    buf_trim(out);
    if (given || !project || access(project, F_OK) < 0)
        job_report_add_flag(out, "-C", given ? given : "YOUR_CHECKOUT");
    buf_putc(out, '\n');
}

static void add_next(struct buf *out, const struct arguments *arguments,
                     const struct client_job *job, const char *project, bool applied)
{
    enum job_status status = job_status_get(job->result);
    if (json_get(job->result, "approval")) {
        approval_show(out, json_get(job->result, "approval"));
        buf_puts(out, "To allow it:  ");
        job_report_add_command(out, arguments, "approve", job->name);
        buf_puts(out, "To refuse it: ");
        job_report_add_command(out, arguments, "deny", job->name);
    }
    if (status == JOB_PARKED || status == JOB_QUEUED) {
        buf_puts(out, "To resume:    ");
        job_report_add_command(out, arguments, "resume", job->name);
        return;
    }
    if (status != JOB_DONE) {
        buf_puts(out, "To see why:   ");
        job_report_add_command(out, arguments, "logs", job->name);
    }
    struct list pulls = {0};
    pull_requests_list(job->result, &pulls);
    for (size_t i = 0; i < pulls.count; i++)
        buf_printf(out, "Pull request: %s\n", pulls.items[i]);
    list_release(&pulls);
    if (!applied && !job->unwritten && cJSON_GetArraySize(job->stats))
        add_review(out, arguments, job->name, project);
}

static void add_saved(struct buf *out, const cJSON *result, const char *folder)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(result, "saved")) {
        char *path = path_join(folder, cJSON_IsString(name) ? name->valuestring : "");
        buf_puts(out, "Saved as a patch: ");
        transcript_word(out, path);
        buf_putc(out, '\n');
        free(path);
    }
}

/* Caches are nobody's work, so they would only hide the paths that matter. */
static void add_left_out(struct buf *out, const cJSON *result)
{
    struct ignore caches = {0};
    struct list all = {0}, paths = {0};
    struct buf names = {0};
    ignore_add(&caches, "", ignore_defaults);
    json_strings(json_get(result, "left_out"), &all);
    for (size_t i = 0; i < all.count; i++)
        if (!ignore_covers(&caches, all.items[i]) && !(i && streq(all.items[i], all.items[i - 1])))
            list_add(&paths, all.items[i]);
    list_join(&names, &paths, LEFT_OUT_SHOWN);
    if (paths.count) {
        buf_puts(out, "Left out of the overlay: ");
        text_one_line(out, names.data, 1000);
        buf_putc(out, '\n');
    }
    ignore_release(&caches);
    list_release(&all);
    list_release(&paths);
    buf_release(&names);
}

static void print_result(const struct arguments *arguments, const struct client_job *job,
                         const char *project, bool applied)
{
    const cJSON *result = job->result;
    const char *status = json_string(result, "status", ""),
               *answer = json_string(result, "answer", "");
    struct usage usage = usage_from_json(json_get(result, "usage"));
    struct buf out = {0};
    bool colour = wants_colour(STDOUT_FILENO);
    /* On one terminal, the answer has just been seen as it streamed. */
    if (!isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO) || !job->did_work)
        text_escape(&out, answer, strlen(answer));
    buf_end_line(&out);
    buf_putc(&out, '\n');
    transcript_diffstat(&out, colour, job->stats, FILES_SHOWN);
    add_left_out(&out, result);
    if (!job->unwritten)
        add_saved(&out, result, job->folder);
    transcript_styled(&out, colour, job_status_get(result) == JOB_DONE ? "1;32" : "1;31", status);
    buf_printf(&out, " after %.1f s: ", json_number(result, "seconds", 0));
    transcript_tally(&out, (size_t)json_count(result, "turns", 0), &usage);
    buf_putc(&out, '\n');
    add_next(&out, arguments, job, project, applied);
    print_buf(&out);
}

static void print_problem(const char *label, const char *text)
{
    print_text(stderr, "reins: %s: %s\n", label, text);
}

int job_report_print(const struct client_job *job, const char *project, bool applied)
{
    const struct arguments *arguments = job->client->arguments;
    const cJSON *result = job->result, *warning;
    int code = exit_code_of_status(job_status_get(result));
    cJSON_ArrayForEach(warning, json_get(result, "warnings"))
        print_problem("warning", cJSON_IsString(warning) ? warning->valuestring : "");
    if (json_get(result, "reason"))
        print_problem(json_string(result, "status", ""), json_string(result, "reason", ""));
    if (!job->did_work && arguments->command != &wait_command &&
        (code == EXIT_FAILED || code == EXIT_LIMIT))
        fputs("This is the result of a job that had ended already; nothing ran now. "
              "`reins send` continues it.\n",
              stderr);
    if (job->unwritten) {
        print_problem("the job is in the store, but its files were not written", job->unwritten);
        print_text(stderr, "Get them with: reins export %s --out DIR\n", job->name);
        if (code == EXIT_DONE)
            code = EXIT_FAILED;
    }
    if (wants_json(arguments))
        print_json(result);
    else
        print_result(arguments, job, project, applied);

    return code;
}

int job_report_print_name(const struct client_job *job)
{
    cJSON *result = client_job_result(job);
    if (wants_json(job->client->arguments))
        print_json(result);
    else
        puts(job->name);
    cJSON_Delete(result);
    return EXIT_DONE;
}
