/* Reads a job's server-sent events, each once and in order, however often the connection is lost.
 */
#include <poll.h>

#include "actors/events/live_position.h"
#include "base/clock.h"
#include "base/sse.h"
#include "cli/client/http/internal.h"

#define MAX_EVENT (256 * MIB)
#define TICK_S 0.1
#define MAX_EARLY 1000
#define RECONNECT_PAUSE_MS 100

struct event_stream {
    struct event_reader *reader;
    struct sse sse;
    cJSON *early; /* live events that have overtaken the logged event which they follow */
    struct live_position *position;
    double ticked_at;
    bool has_enough;
};

static void pass_on(struct event_stream *stream, struct event event, const cJSON *data)
{
    event.data = json_text(data);
    if (event.seq || live_position_add(stream->position, &event, json_count(data, "after", 0)))
        stream->has_enough = !stream->reader->on_event(stream->reader->context, &event);
    free(event.data);
}

static void take_logged(struct event_stream *stream, const cJSON *sent)
{
    struct event event = {.seq = json_count(sent, "seq", 0),
                          .time = json_number(sent, "time", 0),
                          .type = event_type_parse(json_string(sent, "type", ""))};
    if (event.seq <= stream->reader->seq)
        return;
    stream->reader->seq = event.seq;
    live_position_add_logged(stream->position, &event);
    pass_on(stream, event, json_get(sent, "data"));
}

/* A live event has its type as its name. */
static void take_live(struct event_stream *stream, const char *name, const cJSON *data)
{
    enum event_type type = event_type_parse(name);
    bool is_shown = !event_type_is_logged(type) && type != EVENT_UNKNOWN;
    if (!stream->reader->wants_live || !is_shown || !cJSON_IsObject(data) ||
        cJSON_GetArraySize(stream->early) >= MAX_EARLY)
        return;
    cJSON *live = json_push(stream->early);
    json_merge(live, data);
    json_set_string(live, "type", name);
}

static void pass_on_live(struct event_stream *stream)
{
    while (stream->early->child && !stream->has_enough) {
        const cJSON *live = stream->early->child;
        enum event_type type = event_type_parse(json_string(live, "type", ""));
        if (json_count(live, "after", 0) > stream->reader->seq)
            return;
        pass_on(stream, (struct event){.type = type}, live);
        cJSON_DeleteItemFromArray(stream->early, 0);
    }
}

static void on_data(void *context, const char *text, size_t size)
{
    struct event_stream *stream = context;
    const char *name = buf_text(&stream->sse.name);
    if (stream->has_enough)
        return;
    cJSON *data = json_parse(text, size);
    if (*name)
        take_live(stream, name, data);
    else
        take_logged(stream, data);
    pass_on_live(stream);
    cJSON_Delete(data);
}

static int on_bytes(void *context, const char *bytes, size_t size, struct error *err)
{
    struct event_stream *stream = context;
    sse_feed(&stream->sse, bytes, size, on_data, stream);
    if (stream->has_enough)
        return error_set(err, ERR_CANCELLED, NULL, "no more events are wanted");
    if (stream->sse.line.size + stream->sse.data.size > MAX_EVENT)
        return error_set(err, ERR_FAILED, NULL, "the server sent an event of more than 256 MiB");
    return 0;
}

/* curl calls this after every read too. */
static void on_tick(void *context)
{
    struct event_stream *stream = context;
    double now = clock_steady();
    if (now < stream->ticked_at + TICK_S)
        return;
    stream->ticked_at = now;
    if (stream->reader->on_tick)
        stream->reader->on_tick(stream->reader->context);
}

static char *stream_path(struct client_job *job, const struct event_reader *reader)
{
    struct client_request request = {
        .operation = OP_SUBSCRIBE, .job = job, .params = cJSON_CreateObject()};
    if (!reader->follows)
        json_set_bool(request.params, "follow", false);
    if (reader->wants_live)
        json_set_bool(request.params, "live", true);
    char *path = http_path_of(&request);
    cJSON_Delete(request.params);
    return path;
}

/* Returns 1 if the reader wants no more. An event that is cut off is dropped, and comes again. */
static int read_stream(struct client_job *job, struct event_reader *reader,
                       struct live_position *position, struct error *err)
{
    struct event_stream stream = {.reader = reader,
                                  .early = cJSON_CreateArray(),
                                  .position = position,
                                  .ticked_at = clock_steady()};
    char *path = stream_path(job, reader);
    char *header = xformat("Last-Event-ID: %lld", (long long)reader->seq);
    struct server_link_request request = {.method = "GET",
                                          .path = path,
                                          .header = header,
                                          .receive = on_bytes,
                                          .on_tick = on_tick,
                                          .context = &stream};
    int result = server_link_send(http_client_of(job->client), &request, err);
    sse_release(&stream.sse);
    cJSON_Delete(stream.early);
    free(path);
    free(header);
    return stream.has_enough ? 1 : result;
}

/* It leaves the job's state as it is when the job has stopped. */
static int follow(struct client_job *job, struct event_reader *reader,
                  struct live_position *position, struct error *err)
{
    struct http_client *http = http_client_of(job->client);
    struct outage outage = {0};
    for (;;) {
        int result = read_stream(job, reader, position, err);
        if (result > 0)
            return 0;
        if (result < 0 && err->kind != ERR_UNAVAILABLE)
            return -1;
        bool was_refused = result < 0 && http->status / 100 != 2;
        /* A stream that was cut looks like one that has ended. Only the job tells them apart. */
        if (was_refused || client_job_call(job, OP_GET_JOB, NULL, err) < 0) {
            if (!outage_wait_and_retry(&outage, http, err))
                return -1;
            continue;
        }
        if (!job_status_is_active(client_job_status(job)) && client_job_seq(job) <= reader->seq)
            return 0;
        outage = (struct outage){0};
        poll(NULL, 0, RECONNECT_PAUSE_MS);
    }
}

int http_read_events(struct client_job *job, struct event_reader *reader, struct error *err)
{
    struct live_position position = {0};
    int result = reader->follows ? follow(job, reader, &position, err)
                                 : read_stream(job, reader, &position, err);
    live_position_release(&position);
    return result < 0 ? -1 : 0;
}
