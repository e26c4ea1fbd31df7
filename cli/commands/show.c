#include "base/visible.h"
#include "cli/client/job.h"
#include "cli/ui/approval_prompt.h"
#include "cli/ui/pull_requests.h"
#include "cli/ui/transcript.h"
#include "store/job/checks.h"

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

static void add_pull_requests(struct buf *out, const cJSON *job)
{
    struct list lines = {0};
    pull_requests_list(job, &lines);
    for (size_t i = 0; i < lines.count; i++)
        add_field(out, i ? "" : "pr", lines.items[i]);
    list_release(&lines);
}

static void add_repos(struct buf *out, const cJSON *repos)
{
    const cJSON *repo;
    cJSON_ArrayForEach(repo, repos) {
        char *text = xformat("%s %s", json_string(repo, "commit", "(not cloned)"), repo->string);
        add_field(out, repo == repos->child ? "commits" : "", text);
        free(text);
    }
}

static void add_reward(struct buf *out, const cJSON *job)
{
    const char *error = json_string(json_get(job, "grade"), "error", NULL);
    char *text = error ? xformat("none: %s", error) : xformat("%g", json_number(job, "reward", 0));
    add_field(out, "reward", json_get(job, "grade") ? text : NULL);
    free(text);
}

static void print_job(const cJSON *job)
{
    struct buf out = {0}, tally = {0};
    struct usage usage = usage_from_json(json_get(job, "usage"));
    transcript_tally(&tally, (size_t)json_count(job, "turns", 0), &usage);
    buf_printf(&tally, ", %.1f s", json_number(job, "seconds", 0));
    add_field(&out, "id", json_string(job, "id", NULL));
    add_field(&out, "status", json_string(job, "status", NULL));
    add_field(&out, "reason", json_string(job, "reason", NULL));
    add_field(&out, "needs", json_string(job, "needs", NULL));
    add_field(&out, "owner", json_string(job, "owner", NULL));
    add_field(&out, "shared", json_string(job, "shared", NULL));
    add_field(&out, "steering", json_get(job, "steerable") ? "open to that group" : NULL);
    add_field(&out, "task", json_string(job, "task", NULL));
    add_field(&out, "project", json_string(job, "project", NULL));
    add_field(&out, "commit", json_string(job, "base_commit", NULL));
    add_repos(&out, json_get(job, "repos"));
    add_pull_requests(&out, job);
    add_field(&out, "model", json_string(job, "model", NULL));
    add_field(&out, "usage", tally.data);
    add_field(&out, "check", checks_outcome(job));
    add_list(&out, "", json_get(json_get(job, "check"), "commands"));
    add_reward(&out, job);
    add_list(&out, "changed", json_get(job, "changed"));
    add_list(&out, "left out", json_get(job, "left_out"));
    add_list(&out, "warnings", json_get(job, "warnings"));
    add_field(&out, "answer", json_string(job, "answer", NULL));
    const cJSON *approval = json_get(job, "approval");
    add_field(&out, "call", json_string(approval, "id", NULL));
    if (approval)
        approval_show(&out, approval);
    print_buf(&out);
    buf_release(&tally);
}

static int show(struct client_job *job, struct error *err)
{
    if (client_job_load_result(job, err) < 0)
        return -1;
    cJSON *result = client_job_result(job);
    if (json_get(job->state, "owner")) {
        json_set_string(result, "owner", json_string(job->state, "owner", NULL));
        json_set_string(result, "shared", json_string(job->state, "shared", NULL));
    }
    if (json_get(job->state, "steerable"))
        json_set_bool(result, "steerable", true);
    if (json_get(job->state, "needs"))
        json_set_string(result, "needs", json_string(job->state, "needs", NULL));
    if (wants_json(job->client->arguments))
        print_json(result);
    else
        print_job(job->state);
    cJSON_Delete(result);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, show, err);
}

const struct command show_command = {"show", "JOB",       "Show a job's result so far", 1, 1, NULL,
                                     run,    USES_SERVICE};
