#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/context.h"
#include "cli/remote/follow.h"
#include "cli/remote/job.h"
#include "cli/ui/transcript.h"

#define POLL_MS 100

struct reader {
    struct transcript transcript;
    bool as_json;
    int64_t seq;
};

static struct reader new_reader(const struct arguments *arguments)
{
    return (struct reader){.transcript = {.colour = wants_colour(STDOUT_FILENO)},
                           .as_json = wants_json(arguments)};
}

static void print_event(void *context, const struct event *event)
{
    struct reader *reader = context;
    struct buf out = {0};
    reader->seq = event->seq;
    if (reader->as_json) {
        event_print(&out, event);
        buf_putc(&out, '\n');
    } else {
        cJSON *data = json_parse_text(event->data);
        transcript_add(&reader->transcript, &out, event->type, data);
        cJSON_Delete(data);
    }
    if (reader->as_json)
        print_exactly(&out);
    else
        print_buf(&out);
}

static int print_log(struct session *session, const char *key, struct error *err)
{
    struct store *store = session->services.store;
    struct reader reader = new_reader(session->arguments);
    for (;; poll(NULL, 0, POLL_MS)) {
        bool may_grow = flag_text(session->arguments, "-f") && store_is_locked(store, key);
        if (store_events(store, key, reader.seq, print_event, &reader, err) < 0)
            return -1;
        if (fflush(stdout) != 0 || !may_grow)
            return EXIT_DONE;
    }
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, print_log, err);
}

static bool print_sent_event(void *reader, const cJSON *sent)
{
    struct event event = {.seq = json_count(sent, "seq", 0),
                          .time = json_number(sent, "time", 0),
                          .type = event_type_parse(json_string(sent, "type", "")),
                          .data = json_text(json_get(sent, "data"))};
    print_event(reader, &event);
    free(event.data);
    return fflush(stdout) == 0;
}

static int print_remote_log(struct remote_job *job, struct error *err)
{
    struct reader reader = new_reader(job->arguments);
    struct follower follower = {.on_event = print_sent_event, .context = &reader};
    return (flag_text(job->arguments, "-f") ? remote_follow : remote_read_events)(job, &follower,
                                                                                  err);
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, print_remote_log, err);
}

static const struct flag flags[] = {{"-f", NULL, "follow it for as long as it runs"}, {0}};

const struct command logs_command = {
    "logs", "JOB", "Print all that happened in a job", 1, 1, flags, .run = run, .remote = remote};
