#include "base/visible.h"
#include "cli/context.h"
#include "cli/remote/job.h"
#include "cli/ui/approval_prompt.h"
#include "cli/ui/transcript.h"
#include "store/job/checks.h"
#include "store/job/export.h"

/* Further lines are indented, so that none can pass for a field. */
static void add_field(struct buf *out, const char *label, const char *text)
{
    struct buf shown = {0};
    if (!text || !*text)
        return;
    visible_text(&shown, text);
    buf_printf(out, "%-10s", label);
    for (const char *at = shown.data; *at; at++) {
        buf_putc(out, *at);
        if (*at == '\n' && at[1] && at[1] != '\n')
            buf_printf(out, "%10s", "");
    }
    buf_end_line(out);
    buf_release(&shown);
}

static void add_list(struct buf *out, const char *label, const cJSON *items)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, items) {
        struct buf line = {0};
        visible_name(&line, cJSON_IsString(item) ? item->valuestring : "");
        add_field(out, item == items->child ? label : "", line.data);
        buf_release(&line);
    }
}

static void print_job(const cJSON *result, const cJSON *summary)
{
    struct buf out = {0}, tally = {0};
    struct usage usage = usage_from_json(json_get(result, "usage"));
    transcript_tally(&tally, (size_t)json_count(result, "turns", 0), &usage);
    buf_printf(&tally, ", %.1f s", json_number(result, "seconds", 0));
    add_field(&out, "id", json_string(result, "id", NULL));
    add_field(&out, "status", json_string(result, "status", NULL));
    add_field(&out, "reason", json_string(result, "reason", NULL));
    add_field(&out, "owner", json_string(summary, "owner", NULL));
    add_field(&out, "shared", json_string(summary, "shared", NULL));
    add_field(&out, "task", json_string(summary, "task", NULL));
    add_field(&out, "project", json_string(summary, "project", NULL));
    add_field(&out, "commit", json_string(result, "base_commit", NULL));
    add_field(&out, "pr", json_string(result, "pr_url", NULL));
    add_field(&out, "model", json_string(result, "model", NULL));
    add_field(&out, "usage", tally.data);
    add_field(&out, "check", checks_outcome(result));
    add_list(&out, "", json_get(json_get(result, "check"), "commands"));
    add_list(&out, "changed", json_get(result, "changed"));
    add_list(&out, "left out", json_get(result, "left_out"));
    add_list(&out, "warnings", json_get(result, "warnings"));
    add_field(&out, "answer", json_string(result, "answer", NULL));
    const cJSON *approval = json_get(result, "approval");
    add_field(&out, "call", json_string(approval, "id", NULL));
    if (approval)
        question_show(&out, approval);
    print_buf(&out);
    buf_release(&tally);
}

static int show(struct session *session, const char *key, struct error *err)
{
    struct export export = {.store = session->services.store, .key = xstrdup(key)};
    cJSON *summary = NULL;
    int code =
        export_job(&export, NULL, err) < 0 ? -1 : store_summary(export.store, key, &summary, err);
    if (code == 0)
        (wants_json(session->arguments) ? print_json(export.result)
                                        : print_job(export.result, summary));
    cJSON_Delete(summary);
    export_release(&export);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, show, err);
}

static int show_remotely(struct remote_job *job, struct error *err)
{
    (void)err;
    cJSON *result = remote_job_result(job);
    json_set_string(result, "owner", json_string(job->now, "owner", NULL));
    json_set_string(result, "shared", json_string(job->now, "shared", NULL));
    (wants_json(job->arguments) ? print_json(result) : print_job(result, job->now));
    cJSON_Delete(result);
    return EXIT_DONE;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, show_remotely, err);
}

const struct command show_command = {
    "show", "JOB", "Show a job's result so far", 1, 1, NULL, .run = run, .remote = remote};
