#include "cli/remote/follow.h"

#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/sse.h"

#define MAX_EVENT (256 * MIB)
#define MAX_EARLY 1000
#define TIMEOUT_S 600
#define MIN_PAUSE_S 0.1
#define MAX_PAUSE_S 3.0

struct stream {
    struct follower *follower;
    struct sse sse;
    cJSON *early; /* news that has overtaken the event which it comes after */
    bool has_enough;
};

bool outage_is_the_cause(const struct client *client, const struct error *err)
{
    return err->kind == ERR_UNAVAILABLE && client->is_away;
}

bool outage_is_borne(struct outage *outage, const struct client *client, const struct error *err)
{
    if (!outage_is_the_cause(client, err))
        return false;
    if (!outage->since) {
        struct error warning;
        *outage = (struct outage){clock_steady(), MIN_PAUSE_S};
        error_fill(&warning, err->kind, "Trying again for up to 10 minutes.", "warning: %s",
                   err->cause);
        print_error(&warning);
    }
    poll(NULL, 0, (int)(outage->pause * 1000));
    outage->pause = MIN(outage->pause * 2, MAX_PAUSE_S);
    return clock_steady() < outage->since + TIMEOUT_S;
}

static void pass_on_news(struct stream *stream)
{
    struct follower *follower = stream->follower;
    for (cJSON *news;
         (news = stream->early->child) && json_count(news, "after", 0) <= follower->seq;) {
        const char *type = json_string(news, "type", "");
        /* Text that its own reply has overtaken is old. */
        if (follower->on_news &&
            (streq(type, "trouble") || json_count(news, "after", 0) >= follower->reply_seq))
            follower->on_news(follower->context, type, news);
        cJSON_DeleteItemFromArray(stream->early, 0);
    }
}

static void take_event(struct stream *stream, const cJSON *event)
{
    struct follower *follower = stream->follower;
    if (json_count(event, "seq", 0) <= follower->seq || stream->has_enough)
        return;
    follower->seq = json_count(event, "seq", 0);
    if (streq(json_string(event, "type", ""), "reply"))
        follower->reply_seq = follower->seq;
    stream->has_enough = !follower->on_event(follower->context, event);
}

static void on_data(void *context, const char *text, size_t size)
{
    struct stream *stream = context;
    const char *name = buf_text(&stream->sse.name);
    cJSON *data = json_parse(text, size);
    if (!*name) {
        take_event(stream, data);
    } else if ((streq(name, "text") || streq(name, "trouble")) && cJSON_IsObject(data) &&
               cJSON_GetArraySize(stream->early) < MAX_EARLY) {
        cJSON *news = json_push(stream->early);
        json_merge(news, data);
        json_set_string(news, "type", name);
    }
    pass_on_news(stream);
    cJSON_Delete(data);
}

static int on_bytes(void *context, const char *bytes, size_t size, struct error *err)
{
    struct stream *stream = context;
    sse_feed(&stream->sse, bytes, size, on_data, stream);
    if (stream->has_enough)
        return error_set(err, ERR_CANCELLED, NULL, "no more events are wanted");
    if (stream->sse.line.size + stream->sse.data.size > MAX_EVENT)
        return error_set(err, ERR_FAILED, NULL, "the server sent an event of more than 256 MiB");
    return 0;
}

/* Gives 1 if the follower wants no more. An event that is cut off is dropped, and comes again. */
static int read_stream(struct remote_job *job, struct follower *follower, bool follows,
                       struct error *err)
{
    struct stream stream = {.follower = follower, .early = cJSON_CreateArray()};
    struct buf path = remote_job_path(job, "/events");
    char *header = xformat("Last-Event-ID: %lld", (long long)follower->seq);
    client_add_query(&path, "follow", follows ? NULL : "false");
    client_add_query(&path, "live", follower->on_news ? "true" : NULL);
    struct client_request request = {.method = "GET",
                                     .path = path.data,
                                     .header = header,
                                     .receive = on_bytes,
                                     .context = &stream};
    int result = client_send(job->client, &request, err);
    sse_release(&stream.sse);
    cJSON_Delete(stream.early);
    buf_release(&path);
    free(header);
    return stream.has_enough ? 1 : result;
}

int remote_read_events(struct remote_job *job, struct follower *follower, struct error *err)
{
    return read_stream(job, follower, false, err) < 0 ? -1 : 0;
}

int remote_follow(struct remote_job *job, struct follower *follower, struct error *err)
{
    struct outage outage = {0};
    for (;;) {
        int result = read_stream(job, follower, true, err);
        if (result > 0)
            return 0;
        if (result < 0 && err->kind != ERR_UNAVAILABLE)
            return -1;
        bool was_refused = result < 0 && job->client->status / 100 != 2;
        /* A stream that was cut looks like one that has ended; only the job tells them apart. */
        if (was_refused || remote_job_refresh(job, err) < 0) {
            if (!outage_is_borne(&outage, job->client, err))
                return -1;
            continue;
        }
        if (!remote_job_is_active(job) && remote_job_seq(job) <= follower->seq)
            return 0;
        outage = (struct outage){0};
        poll(NULL, 0, (int)(MIN_PAUSE_S * 1000));
    }
}
