/* Stays with a job that a server runs, and then fetches its files. Whatever happens to this
 * process, the job continues. */
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/client/http/internal.h"
#include "cli/ui/job_report.h"
#include "cli/ui/progress.h"
#include "overlay/archive.h"
#include "overlay/patch.h"

#define CANCEL_TIMEOUT_S 120
#define POLL_MS 100

/* It is prepared beforehand, because a signal handler prints it. */
static struct buf exit_hint;

static void add_hint(struct buf *out, const struct client_job *job)
{
    buf_puts(out, "The job stays on the server.\nTo wait:      ");
    job_report_add_command(out, job->client->arguments, "wait", job->name);
    buf_puts(out, "To cancel:    ");
    job_report_add_command(out, job->client->arguments, "cancel", job->name);
}

static void exit_with_hint(int number)
{
    ssize_t wrote = write(STDERR_FILENO, exit_hint.data, exit_hint.size);
    (void)wrote;
    _exit(number == SIGINT ? EXIT_CANCELLED : EXIT_PARKED);
}

static void exit_on_signal(const struct client_job *job)
{
    if (exit_hint.size)
        return;
    buf_putc(&exit_hint, '\n');
    add_hint(&exit_hint, job);
    set_stop_signal_handler(exit_with_hint);
}

static int watch(struct client_job *job, struct error *err)
{
    char *heading = xformat("job %s, on %s", job->name, job->client->server);
    int result = progress_watch(job, heading, err);
    free(heading);
    if (result < 0 && err->kind == ERR_UNAVAILABLE) {
        struct buf remedy = {0};
        add_hint(&remedy, job);
        error_remedy(err, "%s", remedy.data);
        buf_release(&remedy);
    }
    return result;
}

static int await_cancel(struct client_job *job, struct error *err)
{
    bool was_active = job->was_active;
    double deadline = clock_steady() + CANCEL_TIMEOUT_S;
    while (!job_status_is_final(client_job_status(job))) {
        if (clock_steady() > deadline)
            return error_set(err, ERR_UNAVAILABLE, "The request is kept; see `reins show` later.",
                             "the server has not cancelled the job in %d s", CANCEL_TIMEOUT_S);
        poll(NULL, 0, POLL_MS);
        if (client_job_call(job, OP_GET_JOB, NULL, err) < 0)
            return -1;
    }
    if (!was_active)
        http_refresh_out(job);
    return 1;
}

static bool is_not_steer(void *context, const struct event *event)
{
    (void)context;
    return event->type != EVENT_STEER;
}

/* A job looks into its inbox only now and then, so it could still begin a turn without the message
 * after the server has stored it. */
static void await_message(struct client_job *job)
{
    struct error err;
    struct event_reader reader = {.seq = job->seen, .follows = true, .on_event = is_not_steer};
    if (client_job_status(job) == JOB_RUNNING && http_read_events(job, &reader, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot tell whether the job has read the message yet");
}

int http_attend(struct client_job *job, enum attendance why, struct error *err)
{
    if (why == ATTEND_CANCEL || why == ATTEND_CANCEL_BATCH)
        return await_cancel(job, err);
    if (why == ATTEND_MESSAGE && job->was_active) {
        await_message(job);
        return 0;
    }
    /* The server runs the job for any message. */
    if (why == ATTEND_INBOX)
        return job->viewer && http_read_events(job, job->viewer, err) < 0 ? -1 : 1;
    exit_on_signal(job);
    job->did_work |= why == ATTEND_MESSAGE || job_status_is_active(client_job_status(job));
    if (job->did_work && watch(job, err) < 0)
        return -1;
    job->seen = client_job_seq(job);
    cJSON_Delete(job->result);
    job->result = client_job_result(job);
    return 1;
}

bool http_is_answered(struct client_job *job, const char *id)
{
    struct error err;
    if (client_job_call(job, OP_GET_JOB, NULL, &err) < 0) {
        log_failure(LOG_DEBUG, &err, "cannot tell whether the approval has been answered");
        return false;
    }
    return job_status_is_active(client_job_status(job)) ||
           !streq(json_string(json_get(job->state, "approval"), "id", ""), id);
}

static int count_changes(struct client_job *job, struct error *err)
{
    struct overlay overlay;
    struct memory_blobs pool;
    char *zip = path_join(job->folder, "overlay.zip");
    memory_blobs_init(&pool);
    job->stats = cJSON_CreateArray();
    int result = archive_read(zip, &overlay, &pool, err);
    if (result == 0)
        result = patch_stats(&overlay, &pool.blobs, job->stats, err);
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    free(zip);
    return result;
}

int http_collect(struct client_job *job, struct error *err)
{
    struct client *client = job->client;
    struct outage outage = {0};
    job->folder = client->out ? xstrdup(client->out) : http_load_out(job);
    if (!job->folder)
        job->folder = http_job_folder(client, job->state);
    int result;
    do
        result = http_export(job, job->folder, err);
    while (result < 0 && outage_wait_and_retry(&outage, http_client_of(client), err));
    if (result == 0 && !wants_json(client->arguments))
        result = count_changes(job, err);
    if (result < 0)
        job->unwritten = error_text(err);
    /* The job has stopped, so the hint about waiting for it no longer applies. */
    set_stop_signal_handler(SIG_DFL);
    return 0;
}
