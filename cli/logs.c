#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/session.h"
#include "cli/transcript.h"

#define POLL_MS 100

struct reader {
    struct transcript transcript;
    bool as_json;
    int64_t seq;
};

static void print_event(void *context, const struct event *event)
{
    struct reader *reader = context;
    struct buf out = {0};
    reader->seq = event->seq;
    if (reader->as_json) {
        buf_printf(&out, "{\"seq\":%lld,\"time\":%.3f,\"type\":\"%s\",\"data\":%s}\n",
                   (long long)event->seq, event->time, event->type, event->data);
    } else {
        cJSON *data = json_parse_text(event->data);
        transcript_add(&reader->transcript, &out, event->type, data);
        cJSON_Delete(data);
    }
    print_buf(&out);
}

static int print_log(struct session *session, const char *key, struct error *err)
{
    struct store *store = session->services.store;
    struct reader reader = {.transcript = {.colour = wants_colour(STDOUT_FILENO)},
                            .as_json = wants_json(session->arguments)};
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

static const struct flag flags[] = {{"-f", NULL, "follow it for as long as it runs"}, {0}};

const struct command logs_command = {"logs", "JOB",     "Print all that happened in a job", 1, 1,
                                     flags,  .run = run};
