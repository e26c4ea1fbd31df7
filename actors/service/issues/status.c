/* The one comment that says how a watch's job is doing. */
#include "actors/service/issues/internal.h"
#include "config/server_url.h"

bool status_add_trouble(struct buf *out, const struct pass *pass)
{
    const char *problem = json_string(pass_get(pass, "outcome"), "problem", NULL);
    enum job_status status = job_status_get(pass->job);
    if (status == JOB_CANCELLED) {
        buf_puts(out, "**Cancelled.** A mention continues the job.\n");
        return true;
    }
    if (status == JOB_DONE && !problem)
        return false;
    buf_puts(out, status == JOB_DONE ? "**Failed** to publish the changes." : "**Failed.**");
    buf_puts(out, " A mention continues the job. The cause:\n");
    comment_add_quoted(out, status == JOB_DONE
                                ? problem
                                : json_string(pass->job, "reason", job_status_name(status)));
    return true;
}

static void add_busy(struct buf *out, const struct pass *pass)
{
    enum job_status status = job_status_get(pass->job);
    if (status == JOB_RUNNING) {
        buf_puts(out, "**Working.**\n");
    } else if (status != JOB_PARKED) {
        buf_puts(out, "**Queued.**\n");
    } else if (json_get(pass->job, "approval")) {
        buf_puts(out, "**Needs approval.** Approve or deny the call on the job's page.\n");
    } else {
        buf_puts(out, "**Paused.** The job continues when it can. The cause:\n");
        comment_add_quoted(out, json_string(pass->job, "reason", "unknown"));
    }
    if (pass->request_count)
        buf_printf(out, "\nRequests that wait for this round to end: %zu\n", pass->request_count);
}

static void add_ended(struct buf *out, const struct pass *pass)
{
    if (!status_add_trouble(out, pass))
        buf_puts(out, pass_get(pass, "pulls")
                          ? "**Done.** A review or a mention continues the job.\n"
                          : "**Answered,** with no changes. A mention continues the job.\n");
    comment_add_quoted(out, json_string(pass_get(pass, "outcome"), "answer", ""));
    if (pass_get(pass, "gave_up"))
        buf_puts(out, "\nIt has given up on a check that kept failing.\n");
}

static const char *name_ending(const struct pass *pass)
{
    size_t pulls = 0, merged = 0;
    for (size_t i = 0; i < pass->page_count; i++) {
        pulls += pass->pages[i].item.is_pull;
        merged += streq(json_string(pass->pages[i].details, "state", NULL), "merged");
    }
    if (!merged)
        return "Closed";
    return merged == pulls ? "Merged" : "Partly merged";
}

static void add_state(struct buf *out, const struct pass *pass)
{
    if (pass->is_over) {
        buf_printf(out, "**%s.** The job has ended.\n", name_ending(pass));
    } else if (pass->refusal) {
        buf_puts(out, "**Not started.** It will be tried again. The cause:\n");
        comment_add_quoted(out, pass->refusal);
    } else if (pass->is_busy) {
        add_busy(out, pass);
    } else {
        add_ended(out, pass);
    }
}

static void add_links(struct buf *out, const struct pass *pass)
{
    const char *id = job_id_of(pass->watch.job);
    char *url = pass->job ? server_url_of_job(pass->config, pass_user(pass), id) : NULL;
    for (size_t i = 1; i < pass->page_count; i++)
        if (pass->pages[i].details)
            buf_printf(out, "\nPull request: %s\n", json_string(pass->pages[i].details, "url", ""));
    if (url)
        buf_printf(out, "\nJob: [%s](%s)\n", id, url);
    else if (pass->job)
        buf_printf(out, "\nJob: `%s`\n", id);
    free(url);
}

int status_write(struct pass *pass, struct error *err)
{
    struct buf text = {0};
    if (!pass->watch.job || !(pass->job || pass->refusal || pass->is_over))
        return 0;
    add_state(&text, pass);
    add_links(&text, pass);
    char *name = xformat("%s status", job_id_of(pass->watch.job));
    struct own_comment comment = {.name = name, .text = text.data, .is_updated = true};
    int result = comments_write(pass, &pass->pages[0], &comment, err);
    free(name);
    buf_release(&text);
    return result;
}
