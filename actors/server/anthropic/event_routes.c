/* Lists a session's events a page at a time, and streams the new ones. */
#include <inttypes.h>

#include "actors/server/anthropic/events.h"
#include "actors/server/anthropic/internal.h"
#include "actors/service/objects/sessions.h"
#include "actors/service/objects/threads.h"
#include "base/clock.h"
#include "base/timestamp.h"
#include "store/job_access.h"

#define DEFAULT_PAGE 1000
/* A page ends early once its events have this many bytes. */
#define MAX_PAGE_BYTES (16 * MIB)
#define READ_BYTES (256 * KIB)
/* Events that are still in the inbox are numbered from here, after those of the last seq. */
#define FIRST_QUEUED 1000000

/* An event's place: the seq of the log's event, and its number among those made of that one. */
struct place {
    int64_t seq, index;
};

struct listed {
    struct place place;
    cJSON *event;
    size_t bytes;
};

struct listing {
    struct translator translator;
    const cJSON *params;
    bool is_descending, has_more;
    struct place cursor, now;
    int64_t size;
    cJSON *queued; /* the events that were in the inbox, and have not been met in the log */
    struct listed *items;
    size_t first, count, bytes, now_bytes;
};

static int compare(struct place a, struct place b)
{
    if (a.seq != b.seq)
        return a.seq < b.seq ? -1 : 1;
    return (a.index > b.index) - (a.index < b.index);
}

static bool is_wanted(const struct listing *l, const cJSON *event)
{
    double time = clock_wall();
    timestamp_parse(json_string(event, "processed_at", ""), &time);
    return compare(l->now, l->cursor) == (l->is_descending ? -1 : 1) &&
           object_param_matches(l->params, "types", json_string(event, "type", "")) &&
           object_time_matches(l->params, time);
}

static bool is_full(const struct listing *l)
{
    return (int64_t)(l->count - l->first) >= l->size || l->bytes >= MAX_PAGE_BYTES;
}

/* The log can be translated only forwards, so a descending page is what is left at the end. */
static void collect(void *listing, cJSON *event)
{
    struct listing *l = listing;
    l->now.index++;
    cJSON_DeleteItemFromObjectCaseSensitive(l->queued, json_string(event, "id", ""));
    bool is_kept = is_wanted(l, event);
    l->has_more |= is_kept && is_full(l);
    if (!is_kept || (l->has_more && !l->is_descending)) {
        cJSON_Delete(event);
        return;
    }
    for (; is_full(l); l->first++) {
        l->bytes -= l->items[l->first].bytes;
        cJSON_Delete(l->items[l->first].event);
    }
    *PUSH(l->items, l->count) = (struct listed){l->now, event, l->now_bytes};
    l->bytes += l->now_bytes;
    l->now_bytes = 0;
}

static void read_event(void *listing, const struct event *event)
{
    struct listing *l = listing;
    l->now = (struct place){event->seq, 0};
    l->now_bytes = strlen(event->data);
    translator_add(&l->translator, event);
}

static int read_queued(struct listing *l, struct store *store, struct error *err)
{
    cJSON *inbox = cJSON_CreateArray();
    const cJSON *message;
    int result = store_inbox_list(store, l->translator.key, inbox, err);
    cJSON_ArrayForEach(message, inbox) {
        if (inbox_type_of(message) != INBOX_CLIENT)
            continue;
        cJSON *data = json_parse_text(json_string(message, "text", ""));
        cJSON *event = cJSON_DetachItemFromObjectCaseSensitive(data, "event");
        /* The API requires a time on all other events, so they are listed once they have one. */
        if (starts_with(json_string(event, "type", ""), "user.") && !json_get(event, "rubric")) {
            json_set(event, "processed_at", NULL);
            json_set(l->queued, json_string(event, "id", ""), event);
        } else {
            cJSON_Delete(event);
        }
        cJSON_Delete(data);
    }
    cJSON_Delete(inbox);
    return result;
}

static bool has_all(const struct listing *l)
{
    return l->is_descending ? l->now.seq > l->cursor.seq : l->has_more;
}

/* The inbox is read before the log, so that an event that moves between them is not missed. */
static int read_page(struct listing *l, struct store *store, struct error *err)
{
    l->now.seq = l->is_descending ? 0 : MAX(l->cursor.seq - 1, 0);
    if (read_queued(l, store, err) < 0 ||
        translator_start(&l->translator, store, l->now.seq, err) < 0)
        return -1;
    for (int64_t before = -1; before < l->now.seq && !has_all(l);) {
        before = l->now.seq;
        if (store_some_events(store, l->translator.key, before, READ_BYTES, read_event, l, err) < 0)
            return -1;
    }
    l->now.index = FIRST_QUEUED;
    while (l->queued->child && !has_all(l))
        collect(l, cJSON_DetachItemViaPointer(l->queued, l->queued->child));
    return 0;
}

static void reply_with_page(struct listing *l, cJSON *reply)
{
    cJSON *data = json_set(reply, "data", cJSON_CreateArray());
    size_t count = l->count - l->first;
    struct place last = {0};
    for (size_t i = 0; i < count; i++) {
        const struct listed *item = &l->items[l->is_descending ? l->count - 1 - i : l->first + i];
        cJSON_AddItemToArray(data, item->event);
        last = item->place;
    }
    char *cursor = xformat("page_%" PRId64 "_%" PRId64, last.seq, last.index);
    json_set_string(reply, "next_page", l->has_more ? cursor : NULL);
    free(cursor);
}

static int read_cursor(const char *text, struct place *cursor, struct error *err)
{
    char *rest = NULL;
    if (starts_with(text, "page_"))
        cursor->seq = strtoll(text + strlen("page_"), &rest, 10);
    if (rest && *rest == '_')
        cursor->index = strtoll(rest + 1, &rest, 10);
    if (rest && !*rest && cursor->seq > 0)
        return 0;
    return error_set(err, ERR_USAGE, "Send back a page's \"next_page\".",
                     "page: that is not a cursor");
}

static int list_events(struct api_call *call, const char *key, const cJSON *thread,
                       struct error *err)
{
    const cJSON *params = call->service.params;
    struct listing l = {.translator = {.key = xstrdup(key),
                                       .thread = cJSON_Duplicate(thread, true),
                                       .emit = collect,
                                       .context = &l},
                        .params = params,
                        .is_descending = streq(json_string(params, "order", NULL), "desc"),
                        .size = json_count(params, "limit", DEFAULT_PAGE),
                        .queued = cJSON_CreateObject()};
    const char *cursor = json_string(params, "page", NULL);
    l.cursor.seq = l.is_descending ? INT64_MAX : 0;
    int result = cursor ? read_cursor(cursor, &l.cursor, err) : 0;
    if (result == 0)
        result = read_page(&l, call->service.store, err);
    cJSON_Delete(call->service.reply);
    call->service.reply = cJSON_CreateObject();
    reply_with_page(&l, call->service.reply);
    translator_release(&l.translator);
    cJSON_Delete(l.queued);
    free(l.items);
    return result;
}

struct event_source {
    struct stream_format format;
    struct translator translator;
    struct buf *out;
};

/* The SDKs drop an event that has no "event" line. */
static void print_event(void *context, cJSON *event)
{
    struct event_source *source = context;
    const char *type = json_string(event, "type", "");
    buf_printf(source->out, "event: %s\ndata: ", type);
    json_print(source->out, event);
    buf_puts(source->out, "\n\n");
    source->format.is_over = source->translator.is_terminated;
    cJSON_Delete(event);
}

static void print(struct stream_format *format, const struct event *event, struct buf *out)
{
    struct event_source *source = (struct event_source *)format;
    source->out = out;
    translator_add(&source->translator, event);
}

static void print_removal(struct stream_format *format, struct buf *out)
{
    struct event_source *source = (struct event_source *)format;
    struct translator *t = &source->translator;
    struct event now = {.time = clock_wall()};
    source->out = out;
    t->event = &now;
    translator_emit(t, translator_new_event(t, "session.deleted", "deleted"));
    t->event = NULL;
}

static void free_source(struct stream_format *format)
{
    translator_release(&((struct event_source *)format)->translator);
    free(format);
}

static bool wants_preview(const struct api_call *call, const char *type)
{
    return json_get(call->service.params, "event_deltas") &&
           object_param_matches(call->service.params, "event_deltas", type);
}

static int stream_events(struct api_call *call, const char *key, const cJSON *thread,
                         struct error *err)
{
    struct service_call *service = &call->service;
    service->job = access_get_job(service->store, service->caller.user, key, err);
    if (!service->job)
        return -1;
    struct event_source *source = NEW(struct event_source);
    struct translator *t = &source->translator;
    *t = (struct translator){.key = xstrdup(key),
                             .thread = cJSON_Duplicate(thread, true),
                             .emit = print_event,
                             .context = source,
                             .previews_text = wants_preview(call, "agent.message"),
                             .previews_thinking = wants_preview(call, "agent.thinking")};
    source->format = (struct stream_format){.after = json_count(service->job, "seq", 0),
                                            .has_text = t->previews_text || t->previews_thinking,
                                            .print = print,
                                            .print_removal = print_removal,
                                            .free = free_source};
    call->format = &source->format;
    call->response_kind = API_EVENTS;
    int result = translator_start(t, service->store, source->format.after, err);
    source->format.is_over = t->is_terminated;
    return result;
}

typedef int job_handler(struct api_call *call, const char *key, const cJSON *thread,
                        struct error *err);

static int serve_session(struct api_call *call, job_handler *handle, struct error *err)
{
    struct object session = {0};
    int result = object_find_target(&call->service, &session, err);
    if (result == 0)
        result = handle(call, session.job, NULL, err);
    object_release(&session);
    return result;
}

int anthropic_list_events(struct api_call *call, struct error *err)
{
    return serve_session(call, list_events, err);
}

int anthropic_stream_events(struct api_call *call, struct error *err)
{
    return serve_session(call, stream_events, err);
}

static int serve_thread(struct api_call *call, job_handler *handle, struct error *err)
{
    cJSON *thread = thread_find_target(&call->service, err);
    int result = thread ? handle(call, json_string(thread, "job", ""), thread, err) : -1;
    cJSON_Delete(thread);
    return result;
}

int anthropic_list_thread_events(struct api_call *call, struct error *err)
{
    return serve_thread(call, list_events, err);
}

int anthropic_stream_thread_events(struct api_call *call, struct error *err)
{
    return serve_thread(call, stream_events, err);
}
