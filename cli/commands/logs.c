#include <unistd.h>

#include "cli/client/job.h"
#include "cli/ui/transcript.h"

static bool print_as_json(void *context, const struct event *event)
{
    (void)context;
    struct buf out = {0};
    event_print(&out, event);
    buf_putc(&out, '\n');
    print_exactly(&out);
    return fflush(stdout) == 0;
}

static bool print_as_text(void *transcript, const struct event *event)
{
    struct buf out = {0};
    cJSON *data = json_parse_text(event->data);
    transcript_add(transcript, &out, event->type, data);
    cJSON_Delete(data);
    print_buf(&out);
    return fflush(stdout) == 0;
}

static int print_log(struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    struct transcript transcript = {.colour = wants_colour(STDOUT_FILENO)};
    struct event_reader reader = {.follows = flag_text(arguments, "-f"),
                                  .on_event = wants_json(arguments) ? print_as_json : print_as_text,
                                  .context = &transcript};
    return client_job_read_events(job, &reader, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, print_log, err);
}

static const struct flag flags[] = {{"-f", NULL, "follow it for as long as it runs"}, {0}};

const struct command logs_command = {
    "logs", "JOB", "Print everything that happened in a job", 1, 1, flags, run, USES_SERVICE};
