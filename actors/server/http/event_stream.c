/* Sends a subscription to one job as server-sent events. The next page is asked for only when the
 * last one has gone out, so a slow reader costs no more than a fast one. The token and the right to
 * see the job are checked again before each page with logged events, and at each tick. */
#include <sys/resource.h>

#include "actors/events/subscription.h"
#include "actors/server/http/internal.h"
#include "base/log.h"
#include "base/metrics.h"
#include "store/job/shared_event.h"
#include "store/job_access.h"

#define STREAMS_PER_USER 256
#define SESSION_STREAMS_PER_USER 15000
/* Idle streams must leave jobs and other requests this share of the process's files. */
#define RESERVED_FILES_SHARE 0.25
#define HEARTBEAT_TICKS 5

struct event_stream {
    struct http_request *request;
    char *key;
    actor_id subscription;
    struct event_page page;       /* waits for the next access check */
    struct stream_format *format; /* NULL for the native one, or while a check has it */
    struct buf out;
    size_t sent;
    int64_t checked_seq; /* where the log ended at the last check */
    unsigned quiet_ticks;
    bool has_format, follows, awaits_page, needs_check, is_over;
};

/* Work that checks the reader's access and then formats a page, which may be empty. */
struct access_check {
    struct store *store;
    char *token, *key;
    struct event_page page;
    stream_reporter *report;
    cJSON *report_state;
    struct stream_format *format;
    /* Out. */
    struct buf text;
    int64_t last_seq;
    bool is_active, is_removed;
};

static void release_check(void *body)
{
    struct access_check *check = body;
    free(check->token);
    free(check->key);
    event_page_release(&check->page);
    cJSON_Delete(check->report_state);
    if (check->format)
        check->format->free(check->format);
    buf_release(&check->text);
}

const struct topic event_stream_check = {"access to events", release_check};

static void print_logged(struct buf *out, const struct event *event, bool is_for_others)
{
    struct event shown = *event;
    char *shared = is_for_others ? shared_event_data(event) : NULL;
    if (shared)
        shown.data = shared;
    buf_printf(out, "id: %lld\ndata: ", (long long)event->seq);
    event_print(out, &shown);
    buf_puts(out, "\n\n");
    free(shared);
}

static void print_page(struct buf *out, const struct event_page *page, bool is_for_others)
{
    for (size_t i = 0; i < page->count; i++) {
        const struct event *event = &page->events[i].event;
        if (event_type_is_logged(event->type))
            print_logged(out, event, is_for_others);
        else if (event->type != EVENT_RELEASED)
            buf_printf(out, "event: %s\ndata: %s\n\n", event_type_name(event->type), event->data);
    }
}

static void format_page(struct buf *out, struct event_page *page, struct stream_format *format)
{
    for (size_t i = 0; i < page->count; i++)
        format->print(format, &page->events[i].event, out);
    page->is_last |= format->is_over;
}

static int check_access(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct access_check *check = body;
    struct caller caller = {0};
    cJSON *job = NULL;
    if (tokens_authenticate(check->store, check->token, NULL, &caller, err) == 0)
        job = access_get_job(check->store, caller.user, check->key, err);
    int result = job ? 0 : -1;
    check->is_removed = caller.user && !job && err->kind == ERR_NOT_FOUND;
    if (job) {
        check->last_seq = json_count(job, "seq", 0);
        check->is_active = job_status_is_active(job_status_get(job));
    }
    struct service_call call = {.store = check->store, .caller = caller, .job = job};
    if (job && check->report)
        check->page.is_last =
            check->report(check->report_state, &call, check->is_active, &check->text);
    else if (job && check->format)
        format_page(&check->text, &check->page, check->format);
    else if (job)
        print_page(&check->text, &check->page, !job_belongs_to(check->key, caller.account));
    service_call_release(&call);
    return result;
}

static void start_check(struct event_stream *stream)
{
    struct http_request *request = stream->request;
    struct access_check *check = NEW(struct access_check);
    *check =
        (struct access_check){.store = request->call->service.store,
                              .token = xstrdup(request->call->token),
                              .key = xstrdup(stream->key),
                              .page = stream->page,
                              .report = request->call->report,
                              .report_state = cJSON_Duplicate(request->call->report_state, true)};
    /* No other page can arrive until this one has been checked. */
    if (stream->page.count) {
        check->format = stream->format;
        stream->format = NULL;
    }
    stream->page = (struct event_page){0};
    stream->needs_check = false;
    request_await(request, actor_work(&request->server->actor, LANE_API, &event_stream_check, check,
                                      check_access));
}

static void advance(struct event_stream *stream)
{
    struct http_request *request = stream->request;
    if (stream->out.size || stream->is_over) {
        request_resume(request);
    } else if (request->work) {
        return;
    } else if (stream->needs_check) {
        start_check(stream);
    } else if (!stream->awaits_page) {
        stream->awaits_page = true;
        subscription_next(&request->server->actor, stream->subscription);
    }
}

void event_stream_on_checked(void *self, struct message *reply)
{
    struct server *server = self;
    struct http_request *request = request_of(server, reply);
    struct access_check *check = reply->body;
    if (!request)
        return;
    struct event_stream *stream = request->stream;
    if (reply->err)
        log_failure(LOG_DEBUG, reply->err, "closing a stream of events");
    buf_add(&stream->out, buf_text(&check->text), check->text.size);
    if (check->format)
        stream->format = check->format;
    check->format = NULL;
    if (check->is_removed && stream->format)
        stream->format->print_removal(stream->format, &stream->out);
    stream->checked_seq = check->last_seq;
    stream->is_over |= reply->err || check->page.is_last;
    /* This also finds what a job in another process has logged. */
    subscription_refresh(&server->actor, stream->subscription, stream->key, check->last_seq);
    if (!stream->has_format && (!check->is_active || !stream->follows))
        subscription_finish(&server->actor, stream->subscription);
    advance(stream);
}

static bool needs_check(const struct event_page *page)
{
    for (size_t i = 0; i < page->count; i++) {
        enum event_type type = page->events[i].event.type;
        if (event_type_is_logged(type) || type == EVENT_RELEASED)
            return true;
    }
    return false;
}

void event_stream_on_page(void *self, struct message *reply)
{
    struct server *server = self;
    struct event_stream *stream = map_get(&server->streams, number_key(reply->from).text);
    struct event_page *page = reply->body;
    if (!stream)
        return;
    stream->awaits_page = false;
    if (reply->err) {
        log_failure(LOG_WARN, reply->err, "cannot read the events of %s", stream->key);
        stream->is_over = true;
    } else if (needs_check(page)) {
        stream->page = *page;
        stream->needs_check = true;
        *page = (struct event_page){0};
    } else {
        if (stream->format)
            format_page(&stream->out, page, stream->format);
        else
            print_page(&stream->out, page, false);
        stream->is_over |= page->is_last;
    }
    advance(stream);
}

static ssize_t read_body(void *context, uint64_t position, char *space, size_t max)
{
    (void)position;
    struct event_stream *stream = context;
    size_t size = MIN(max, stream->out.size - stream->sent);
    if (!size && stream->is_over)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (!size) {
        advance(stream);
        request_suspend(stream->request);
        return 0;
    }
    memcpy(space, stream->out.data + stream->sent, size);
    stream->quiet_ticks = 0;
    stream->sent += size;
    if (stream->sent == stream->out.size) {
        buf_release(&stream->out);
        stream->sent = 0;
    }
    return (ssize_t)size;
}

static struct event_stream *new_stream(struct http_request *request)
{
    struct server *server = request->server;
    struct api_call *call = request->call;
    struct event_stream *stream = NEW(struct event_stream);
    *stream = (struct event_stream){.request = request,
                                    .key = xstrdup(service_job_key(&call->service)),
                                    .follows = json_bool(call->service.params, "follow", true),
                                    .format = call->format,
                                    .has_format = call->format != NULL,
                                    .needs_check = true};
    call->format = NULL;
    struct subscription_options options = {.key = stream->key,
                                           .after = json_count(call->service.params, "after", 0)};
    bool is_live = json_bool(call->service.params, "live", false);
    options.types = is_live ? ALL_EVENTS : LOGGED_EVENTS | EVENT_BIT(EVENT_RELEASED);
    if (stream->format) {
        uint64_t text =
            EVENT_BIT(EVENT_TEXT) | EVENT_BIT(EVENT_THINKING) | EVENT_BIT(EVENT_TROUBLE);
        options.after = stream->format->after;
        stream->is_over = stream->format->is_over;
        options.types = LOGGED_EVENTS | (stream->format->has_text ? text : 0);
        /* The HTTP library sends the headers only with a body's first bytes. */
        buf_puts(&stream->out, ":\n\n");
    }
    stream->subscription =
        subscription_open(&server->actor, server->config_snapshot->services.bus, &options);
    map_put(&server->streams, number_key(stream->subscription).text, stream);
    return stream;
}

static size_t max_session_streams(void)
{
    struct rlimit files = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return (size_t)MIN(MAX_SESSION_STREAMS, (double)files.rlim_cur * (1 - RESERVED_FILES_SHARE));
}

static int check_limits(const struct http_request *request, struct error *err)
{
    bool is_session = request->call->format != NULL;
    size_t own = is_session ? request->quota->session_streams : request->quota->streams;
    if (own >= (is_session ? SESSION_STREAMS_PER_USER : STREAMS_PER_USER))
        return error_set(err, ERR_BUSY, "Close some.", "you have %zu streams open", own);
    if (is_session && request->server->session_streams >= max_session_streams())
        return error_set(err, ERR_BUSY, "Try again later, or list the events instead.",
                         "the server has %zu streams open", request->server->session_streams);
    return 0;
}

METRIC(open_streams, .name = "reins_event_streams", .type = METRIC_GAUGE,
       .help = "Open streams of events.");

static void count_stream(struct http_request *request, size_t change)
{
    metric_add(&open_streams, (double)(ssize_t)change);
    if (request->stream->has_format) {
        request->server->session_streams += change;
        request->quota->session_streams += change;
    } else {
        request->quota->streams += change;
    }
}

struct MHD_Response *event_stream_open(struct http_request *request)
{
    struct api_call *call = request->call;
    struct error err;
    if (check_limits(request, &err) < 0) {
        call->status = 429;
        api_fail(call, &err);
        return NULL;
    }
    request->stream = new_stream(request);
    count_stream(request, 1);
    call->type = "text/event-stream";
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, 4 * KIB, read_body, request->stream, NULL);
    /* Without this, nginx would buffer the events. */
    MHD_add_response_header(response, "X-Accel-Buffering", "no");
    return response;
}

void event_stream_close(struct http_request *request)
{
    struct server *server = request->server;
    struct event_stream *stream = request->stream;
    if (!stream)
        return;
    map_remove(&server->streams, number_key(stream->subscription).text);
    actor_stop(stream->subscription);
    count_stream(request, (size_t)-1);
    event_page_release(&stream->page);
    if (stream->format)
        stream->format->free(stream->format);
    buf_release(&stream->out);
    free(stream->key);
    free(stream);
}

/* The HTTP library does not notice when the client of a suspended connection leaves. */
void event_stream_tick(struct server *server)
{
    MAP_EACH(item, &server->streams) {
        struct event_stream *stream = item->value;
        if (!stream->has_format)
            stream->needs_check = true;
        else if (!server->is_sweeping && !server->is_stopping)
            stream_sweep_add(server, item->key, stream->request->call->token, stream->key,
                             stream->checked_seq);
        stream->is_over |= server->is_stopping ||
                           peer_has_closed(server_connection(stream->request->connection)->socket);
        stream->quiet_ticks++;
        if (stream->quiet_ticks >= HEARTBEAT_TICKS && !stream->out.size)
            buf_puts(&stream->out, ":\n\n");
        advance(stream);
    }
    stream_sweep_start(server);
}

void event_stream_check_soon(struct server *server, const char *name)
{
    struct event_stream *stream = map_get(&server->streams, name);
    if (!stream)
        return;
    stream->needs_check = true;
    advance(stream);
}
