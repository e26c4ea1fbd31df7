/* A job's events as they are logged. A stream holds one page of them at a time, and reads the next
 * from the store only when that has gone out, so a slow reader costs no more than a fast one. Each
 * read checks the token and the right to see the job anew. */
#include "actors/scheduler/cluster.h"
#include "actors/scheduler/dispatcher.h"
#include "actors/server/http/internal.h"
#include "store/job/shared_event.h"
#include "store/job_access.h"

#define PAGE_BYTES (128 * KIB)
#define STREAMS_PER_USER 256
#define HEARTBEAT_TICKS 5

struct event_stream {
    struct http_request *request;
    char *key;
    int64_t seq;
    struct buf out;
    size_t sent;
    unsigned quiet_ticks;
    bool follows, is_live, is_stale, is_over;
    struct event_stream *next; /* of the same job */
};

struct page {
    struct store *store;
    char *token, *key;
    int64_t seq;
    struct buf text;
    bool is_for_others, has_more, goes_on;
};

static void release_page(void *body)
{
    struct page *page = body;
    free(page->token);
    free(page->key);
    buf_release(&page->text);
}

const struct topic events_work = {"events", release_page};

static void add_event(void *context, const struct event *event)
{
    struct page *page = context;
    page->seq = event->seq;
    buf_printf(&page->text, "id: %lld\ndata: ", (long long)event->seq);
    struct event shown = *event;
    char *shared = page->is_for_others ? shared_event_data(event) : NULL;
    if (shared)
        shown.data = shared;
    event_print(&page->text, &shown);
    free(shared);
    buf_puts(&page->text, "\n\n");
}

static int read_page(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct page *page = body;
    struct caller caller = {0};
    cJSON *job = users_authenticate(page->store, page->token, &caller, err) < 0
                     ? NULL
                     : access_get_job(page->store, caller.user, page->key, err);
    page->is_for_others = !job_belongs_to(page->key, caller.account);
    const char *status = json_string(job, "status", "");
    int64_t last = json_count(job, "seq", 0);
    int result = !job               ? -1
                 : last > page->seq ? store_some_events(page->store, page->key, page->seq,
                                                        PAGE_BYTES, add_event, page, err)
                                    : 0;
    page->has_more = page->seq < last;
    page->goes_on = streq(status, "queued") || streq(status, "running");
    caller_release(&caller);
    cJSON_Delete(job);
    return result;
}

static void advance(struct event_stream *stream)
{
    struct http_request *request = stream->request;
    if (stream->out.size || stream->is_over) {
        request_resume(request);
    } else if (stream->is_stale && !request->work) {
        struct page *page = NEW(struct page);
        *page = (struct page){.store = request->call->store,
                              .token = xstrdup(request->call->token),
                              .key = xstrdup(stream->key),
                              .seq = stream->seq};
        stream->is_stale = false;
        request_await(request,
                      actor_work(&request->server->actor, LANE_API, &events_work, page, read_page));
    }
}

void events_on_read(void *server, struct message *reply)
{
    struct http_request *request = request_of(server, reply);
    const struct page *page = reply->body;
    if (!request)
        return;
    struct event_stream *stream = request->stream;
    buf_add(&stream->out, buf_text(&page->text), page->text.size);
    stream->seq = page->seq;
    stream->is_stale |= page->has_more;
    stream->is_over |= reply->err || (!page->has_more && !(page->goes_on && stream->follows));
    advance(stream);
}

static ssize_t give_bytes(void *context, uint64_t position, char *room, size_t max)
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
    memcpy(room, stream->out.data + stream->sent, size);
    stream->quiet_ticks = 0;
    if ((stream->sent += size) == stream->out.size) {
        buf_release(&stream->out);
        stream->sent = 0;
    }
    return (ssize_t)size;
}

struct MHD_Response *events_open(struct http_request *request)
{
    struct server *server = request->server;
    struct api_call *call = request->call;
    struct error err;
    if (request->share->streams >= STREAMS_PER_USER) {
        error_fill(&err, ERR_BUSY, "Close some.", "you have %d streams open", STREAMS_PER_USER);
        call->status = 429;
        api_fail(call, &err);
        return NULL;
    }
    struct event_stream *stream = request->stream = NEW(struct event_stream);
    *stream = (struct event_stream){
        .request = request, .key = xstrdup(api_job_key(call)), .follows = true, .is_stale = true};
    api_query_count(call, "after", 0, INT64_MAX, &stream->seq, &err);
    api_query_flag(call, "follow", &stream->follows, &err);
    api_query_flag(call, "live", &stream->is_live, &err);
    stream->next = map_put(&server->watchers, stream->key, stream);
    if (stream->follows)
        cluster_watch(call->store, &(struct list){&stream->key, 1});
    request->share->streams++;
    server->counts.streams++;
    call->type = "text/event-stream";
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 4 * KIB, give_bytes, stream, NULL);
    /* For nginx, which would hold the events back. */
    MHD_add_response_header(response, "X-Accel-Buffering", "no");
    return response;
}

void events_close(struct http_request *request)
{
    struct server *server = request->server;
    struct event_stream *stream = request->stream;
    if (!stream)
        return;
    struct event_stream *first = map_remove(&server->watchers, stream->key), **at = &first;
    while (*at != stream)
        at = &(*at)->next;
    *at = stream->next;
    if (first)
        map_put(&server->watchers, stream->key, first);
    request->share->streams--;
    server->counts.streams--;
    buf_release(&stream->out);
    free(stream->key);
    free(stream);
}

void events_on_news(void *self, struct message *note)
{
    struct server *server = self;
    const struct dispatcher_event *news = note->body;
    for (struct event_stream *stream = map_get(&server->watchers, news->key); stream;
         stream = stream->next) {
        stream->is_stale |= !news->data;
        /* A reader that is behind does without: the whole reply will come from the log. */
        if (news->data && stream->is_live && !stream->is_over && stream->out.size < PAGE_BYTES) {
            buf_printf(&stream->out, "event: %s\ndata: ", news->type);
            json_print(&stream->out, news->data);
            buf_puts(&stream->out, "\n\n");
        }
        advance(stream);
    }
}

/* Another process may run the job, and the library does not watch a suspended connection. */
void events_tick(struct server *server)
{
    struct list keys = {0};
    MAP_EACH(item, &server->watchers) {
        list_add(&keys, item->key);
        for (struct event_stream *stream = item->value; stream; stream = stream->next) {
            stream->is_stale = true;
            stream->is_over |=
                server->is_stopping ||
                server_is_deserted(server_client(stream->request->connection)->socket);
            if (++stream->quiet_ticks >= HEARTBEAT_TICKS && !stream->out.size)
                buf_puts(&stream->out, ":\n\n");
            advance(stream);
        }
    }
    cluster_watch(server->config_snapshot->services.store, &keys);
    list_release(&keys);
}
