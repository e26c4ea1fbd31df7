#include "cli/ui/progress.h"

static bool print_as_json(void *context, const struct event *event)
{
    (void)context;
    struct buf out = {0};
    event_print(&out, event);
    buf_putc(&out, '\n');
    print_exactly(&out);
    return fflush(stdout) == 0;
}

static int print_transcript(struct client_job *job, bool follows, struct error *err)
{
    struct console console;
    struct progress progress;
    console_open_stdout(&console);
    progress_open(&progress, &console);
    progress.transcript.style.is_brief = false;
    struct event_reader reader = progress_reader(&progress, follows);
    int result = client_job_read_events(job, &reader, err);
    progress_finish(&progress);
    progress_release(&progress);
    console_close(&console);
    return result;
}

static int print_log(struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    struct event_reader reader = {.follows = flag_text(arguments, "-f"), .on_event = print_as_json};
    if (!wants_json(arguments))
        return print_transcript(job, reader.follows, err);
    return client_job_read_events(job, &reader, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, print_log, err);
}

static const struct flag flags[] = {{"-f", NULL, "follow it for as long as it runs"}, {0}};

const struct command logs_command = {
    "logs", "JOB", "Print everything that happened in a job", 1, 1, flags, run, USES_SERVICE};
