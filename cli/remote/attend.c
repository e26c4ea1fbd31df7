#include "cli/remote/attend.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/remote/follow.h"
#include "cli/ui/approval_prompt.h"
#include "cli/ui/follow_job.h"
#include "cli/ui/progress.h"
#include "overlay/archive.h"
#include "overlay/patch.h"

static struct buf farewell;

static void add_ways_back(struct buf *out, const struct remote_job *job)
{
    buf_puts(out, "The job stays on the server.\nTo wait:      ");
    foreground_add_command(out, job->arguments, "wait", job->name);
    buf_puts(out, "To cancel:    ");
    foreground_add_command(out, job->arguments, "cancel", job->name);
}

static void leave(int number)
{
    ssize_t wrote = write(STDERR_FILENO, farewell.data, farewell.size);
    (void)wrote;
    _exit(number == SIGINT ? EXIT_CANCELLED : EXIT_PARKED);
}

void remote_leave_on_signal(const struct remote_job *job)
{
    if (farewell.size)
        return;
    buf_putc(&farewell, '\n');
    add_ways_back(&farewell, job);
    on_stop_signals(leave);
}

static bool show_event(void *progress, const cJSON *event)
{
    progress_add_logged(progress, event_type_parse(json_string(event, "type", "")),
                        json_get(event, "data"));
    return true;
}

static void show_news(void *progress, const char *type, const cJSON *data)
{
    progress_add_relayed(progress, event_type_parse(type), data);
}

static int watch(struct remote_job *job, int64_t seq, struct error *err)
{
    struct console console;
    struct progress progress;
    struct follower follower = {
        .seq = seq, .on_event = show_event, .on_news = show_news, .context = &progress};
    console_open(&console, NULL);
    progress_open(&progress, &console);
    char *heading = xformat("job %s, on %s", job->name, job->client->url);
    progress_introduce(&console, heading);
    free(heading);
    if (streq(remote_job_status(job), "queued"))
        console_status(&console, "queued");
    int result = remote_follow(job, &follower, err);
    progress_release(&progress);
    console_close(&console);
    if (result < 0 && err->kind == ERR_UNAVAILABLE) {
        struct buf remedy = {0};
        add_ways_back(&remedy, job);
        error_remedy(err, "%s", remedy.data);
        buf_release(&remedy);
    }
    return result;
}

static int count_changes(const char *folder, cJSON *stats, struct error *err)
{
    struct overlay overlay;
    struct memory_blobs pool;
    char *zip = path_join(folder, "overlay.zip");
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    memory_blobs_init(&pool);
    int result = archive_read(zip, &overlay, &pool, err) < 0
                     ? -1
                     : patch_write(nowhere, &overlay, &pool.blobs, stats, err);
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    close_fd(&nowhere);
    free(zip);
    return result;
}

static void fetch_files(struct remote_job *job, struct job_request *order)
{
    struct outage outage = {0};
    struct error err;
    int result;
    do
        result = remote_job_download(job, order->out, &err);
    while (result < 0 && outage_is_borne(&outage, job->client, &err));
    if (result == 0 && !wants_json(job->arguments))
        result = count_changes(order->out, order->stats, &err);
    order->unwritten = result < 0 ? error_text(&err) : NULL;
}

static bool is_settled(const struct asking *asking)
{
    struct remote_job *job = (struct remote_job *)asking->context;
    struct error ignored;
    return remote_job_refresh(job, &ignored) == 0 &&
           (remote_job_is_active(job) ||
            !streq(json_string(json_get(job->now, "approval"), "id", ""),
                   json_string(asking->approval, "id", "")));
}

/* Whether the job has its answer. An answer that is refused leaves it parked. */
static bool ask_person(struct remote_job *job)
{
    struct asking asking = {.approval = cJSON_Duplicate(json_get(job->now, "approval"), true),
                            .is_settled = is_settled,
                            .context = job};
    struct error err;
    if (asking.approval && question_can_be_asked())
        question_ask(&asking, NULL, &err);
    if (asking.outcome >= ASKED_YES &&
        remote_job_answer(job, json_string(asking.approval, "id", ""), asking.outcome == ASKED_YES,
                          asking.reason, &err) < 0) {
        print_error(&err);
        asking.outcome = ASKED_IN_VAIN;
    }
    question_topic.release(&asking);
    return asking.outcome != ASKED_IN_VAIN;
}

int remote_attend(struct remote_job *job, int64_t seq, bool is_at_work, const char *out,
                  struct error *err)
{
    remote_leave_on_signal(job);
    if (is_at_work && watch(job, seq, err) < 0)
        return -1;
    for (seq = remote_job_seq(job); ask_person(job); seq = remote_job_seq(job))
        if (is_at_work = true, watch(job, seq, err) < 0)
            return -1;
    struct job_request *order = NEW(struct job_request);
    *order = (struct job_request){.key = xstrdup(job->name),
                                  .out = out ? xstrdup(out) : remote_job_folder(job),
                                  .result = remote_job_result(job),
                                  .stats = cJSON_CreateArray(),
                                  .did_work = is_at_work};
    fetch_files(job, order);
    /* As for a job that ran here, a signal now does no more than end the process. */
    on_stop_signals(SIG_DFL);
    char *project = remote_job_project(job);
    int code = foreground_conclude(job->arguments, order, project);
    free(project);
    return code;
}
