#include "actors/events/subscription.h"

#include "actors/events/live_position.h"

/* How much is read from the store at once. */
#define PAGE_BYTES (128 * KIB)
/* How much may wait for the subscriber, of logged and of live events each. */
#define MAX_BUFFERED (256 * KIB)

/* The subscription's position in one job's log. */
struct cursor {
    char *key;
    int64_t seq;       /* of the last logged event that was put in a page, or FROM_NOW */
    int64_t known_seq; /* the log is at least this long */
    bool must_check;   /* it may be longer */
    bool has_ended;
    struct bus_note **early; /* live events that follow a logged one which has not come yet */
    size_t early_count;
    struct live_position live;
};

struct subscription {
    struct actor actor;
    struct event_bus *bus;
    char *key;
    uint64_t types;
    struct map cursors;
    struct map behind; /* the cursors that need the store */
    struct cursor *reading;
    struct event_page page;
    size_t logged_bytes, live_bytes; /* in the page */
    size_t early_bytes;
    struct message *request;
    bool awaits_backlog, is_finishing;
};

struct store_read {
    struct store *store;
    uint64_t types;
    size_t bytes;
    struct bus_note *found;
};

void event_page_release(void *body)
{
    struct event_page *page = body;
    for (size_t i = 0; i < page->count; i++) {
        free(page->events[i].key);
        free(page->events[i].event.data);
    }
    free(page->events);
}

static void free_note(struct bus_note *note)
{
    bus_note_release(note);
    free(note);
}

static void release_read(void *body)
{
    free_note(((struct store_read *)body)->found);
}

const struct topic subscription_page = {"page of events", event_page_release};
static const struct topic read_topic = {"read events", release_read};
static const struct topic finish_topic = {"finish", NULL};

static struct cursor *add_cursor(struct subscription *s, const char *key, int64_t seq)
{
    struct cursor *cursor = NEW(struct cursor);
    *cursor = (struct cursor){.key = xstrdup(key), .seq = seq};
    map_put(&s->cursors, key, cursor);
    return cursor;
}

static void free_cursor(void *value)
{
    struct cursor *cursor = value;
    for (size_t i = 0; i < cursor->early_count; i++)
        free_note(cursor->early[i]);
    free(cursor->early);
    live_position_release(&cursor->live);
    free(cursor->key);
    free(cursor);
}

/* For a note that says how the log has grown. The first one decides where "now" is. */
static struct cursor *cursor_for(struct subscription *s, const struct bus_note *note)
{
    struct cursor *cursor = map_get(&s->cursors, note->key);
    if (!cursor)
        cursor = add_cursor(s, note->key, note->after);
    if (cursor->seq == FROM_NOW)
        cursor->seq = note->after;
    cursor->known_seq = MAX(cursor->known_seq, note->last);
    return cursor;
}

static size_t size_of(const struct event *event)
{
    return strlen(event->data) + sizeof(struct job_event);
}

/* Takes ownership of the event's data, and returns its size. */
static size_t add_to_page(struct subscription *s, const char *key, struct event *event)
{
    size_t size = size_of(event);
    *PUSH(s->page.events, s->page.count) = (struct job_event){xstrdup(key), *event};
    event->data = NULL;
    return size;
}

/* `cursor` may be NULL. */
static void add_live_event(struct subscription *s, struct cursor *cursor, struct bus_note *note)
{
    if (!cursor || live_position_add(&cursor->live, note->events, note->after))
        s->live_bytes += add_to_page(s, note->key, note->events);
}

static void add_early_events(struct subscription *s, struct cursor *cursor, int64_t seq)
{
    size_t due = 0;
    for (; due < cursor->early_count && cursor->early[due]->after <= seq; due++) {
        s->early_bytes -= size_of(cursor->early[due]->events);
        add_live_event(s, cursor, cursor->early[due]);
        free_note(cursor->early[due]);
    }
    cursor->early_count -= due;
    if (due)
        memmove(cursor->early, cursor->early + due,
                cursor->early_count * sizeof(struct bus_note *));
}

static void add_logged_events(struct subscription *s, struct cursor *cursor, struct bus_note *note)
{
    for (size_t i = 0; i < note->count; i++) {
        struct event *event = &note->events[i];
        if (event->seq <= cursor->seq)
            continue;
        add_early_events(s, cursor, event->seq - 1);
        live_position_add_logged(&cursor->live, event);
        cursor->has_ended = event->type == EVENT_END;
        if (s->types & EVENT_BIT(event->type))
            s->logged_bytes += add_to_page(s, cursor->key, event);
    }
    cursor->seq = MAX(cursor->seq, note->last);
    add_early_events(s, cursor, cursor->seq);
}

/* Notes whether the cursor needs the store. A subscription to all jobs forgets those that have
 * ended, so the cursor may be freed. */
static void update_cursor(struct subscription *s, struct cursor *cursor)
{
    if (cursor->must_check || cursor->known_seq > cursor->seq) {
        map_put(&s->behind, cursor->key, cursor);
        return;
    }
    map_remove(&s->behind, cursor->key);
    if (cursor->has_ended && streq(s->key, ALL_JOBS) && cursor != s->reading) {
        add_early_events(s, cursor, INT64_MAX);
        free_cursor(map_remove(&s->cursors, cursor->key));
    }
}

static void keep_event(void *context, const struct event *event)
{
    struct store_read *read = context;
    read->bytes += strlen(event->data) + 1;
    read->found->last = event->seq;
    if (read->types & EVENT_BIT(event->type))
        bus_note_add(read->found, event);
}

static int read_events(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct store_read *read = body;
    return store_some_events(read->store, read->found->key, read->found->after, PAGE_BYTES,
                             keep_event, read, err);
}

static void start_read(struct subscription *s, struct cursor *cursor)
{
    struct store_read *read = NEW(struct store_read);
    *read = (struct store_read){.store = s->bus->store,
                                .types = s->types | EVENT_BIT(EVENT_END),
                                .found = bus_note_new(cursor->key, cursor->seq, cursor->seq)};
    /* This read settles all that is known so far, even if the job has been removed. */
    cursor->must_check = false;
    cursor->known_seq = cursor->seq;
    s->reading = cursor;
    actor_work(&s->actor, LANE_API, &read_topic, read, read_events);
}

static void send_page(struct subscription *s, const struct error *err)
{
    struct event_page *page = s->request->body;
    if (!err) {
        *page = s->page;
        page->is_last = s->is_finishing && !s->behind.count && !s->reading;
        s->page = (struct event_page){0};
        s->logged_bytes = 0;
        s->live_bytes = 0;
    }
    actor_reply(s->request, err);
    s->request = NULL;
}

/* The store is read only for a subscriber that is waiting, so a slow one costs nothing. */
static void advance(struct subscription *s)
{
    if (!s->request)
        return;
    if (s->page.count || (s->is_finishing && !s->behind.count && !s->reading))
        send_page(s, NULL);
    else if (s->behind.count && !s->reading)
        start_read(s, map_next(&s->behind, NULL)->value);
}

static void on_read(void *self, struct message *reply)
{
    struct subscription *s = self;
    struct store_read *read = reply->body;
    struct cursor *cursor = s->reading;
    s->reading = NULL;
    add_logged_events(s, cursor, read->found);
    cursor->must_check |= reply->err || read->bytes >= PAGE_BYTES;
    update_cursor(s, cursor);
    if (reply->err && s->request && !s->page.count)
        send_page(s, reply->err);
    advance(s);
}

static void on_logged(void *self, struct message *message)
{
    struct subscription *s = self;
    struct bus_note *note = message->body;
    if (s->is_finishing)
        return;
    struct cursor *cursor = cursor_for(s, note);
    if (note->after <= cursor->seq && s->logged_bytes < MAX_BUFFERED)
        add_logged_events(s, cursor, note);
    update_cursor(s, cursor);
    advance(s);
}

static void on_live(void *self, struct message *message)
{
    struct subscription *s = self;
    struct bus_note *note = message->body;
    struct cursor *cursor = map_get(&s->cursors, note->key);
    if (s->is_finishing || s->live_bytes + s->early_bytes >= MAX_BUFFERED ||
        (s->awaits_backlog && note->events->type == EVENT_OUTPUT))
        return;
    if (cursor && cursor->seq != FROM_NOW && (note->after > cursor->seq || cursor->early_count)) {
        s->early_bytes += size_of(note->events);
        *PUSH(cursor->early, cursor->early_count) = note;
        message->body = NULL;
        /* Another server's word that the log has grown may have been lost. */
        cursor->must_check |= message->from == s->bus->relay && cursor->early_count == 1;
        update_cursor(s, cursor);
    } else {
        add_live_event(s, cursor, note);
    }
    advance(s);
}

static void on_backlog(void *self, struct message *reply)
{
    struct subscription *s = self;
    s->awaits_backlog = false;
    if (!reply->err && ((struct bus_note *)reply->body)->count)
        on_live(s, reply);
}

static void check_store(struct subscription *s, const char *key)
{
    struct cursor *cursor = map_get(&s->cursors, key);
    if (!cursor || cursor->seq == FROM_NOW)
        return;
    cursor->must_check = true;
    update_cursor(s, cursor);
}

static void on_grown(void *self, struct message *message)
{
    struct subscription *s = self;
    const struct bus_note *note = message->body;
    if (s->is_finishing)
        return;
    if (note->last)
        update_cursor(s, cursor_for(s, note));
    else
        check_store(s, note->key);
    advance(s);
}

static void on_next(void *self, struct message *request)
{
    struct subscription *s = self;
    if (s->request) {
        actor_reply(request, &(struct error){.kind = ERR_BUSY, .cause = "a page is awaited"});
        return;
    }
    s->request = request;
    advance(s);
}

static void on_cancel(void *self, struct message *request)
{
    (void)request;
    send_page(self, &(struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
}

static void on_finish(void *self, struct message *note)
{
    (void)note;
    struct subscription *s = self;
    s->is_finishing = true;
    advance(s);
}

static void release(void *self)
{
    struct subscription *s = self;
    bus_remove(s->bus, s->key, s->actor.id);
    map_release(&s->behind, NULL);
    map_release(&s->cursors, free_cursor);
    event_page_release(&s->page);
    free(s->key);
}

actor_id subscription_open(struct actor *parent, struct event_bus *bus,
                           const struct subscription_options *options)
{
    static const struct route routes[] = {{MESSAGE_NOTE, &bus_live, on_live},
                                          {MESSAGE_NOTE, &bus_logged, on_logged},
                                          {MESSAGE_REQUEST, &subscription_page, on_next},
                                          {MESSAGE_CANCEL, &subscription_page, on_cancel},
                                          {MESSAGE_NOTE, &bus_grown, on_grown},
                                          {MESSAGE_REPLY, &read_topic, on_read},
                                          {MESSAGE_REPLY, &bus_backlog, on_backlog},
                                          {MESSAGE_NOTE, &finish_topic, on_finish},
                                          {0}};
    static const struct actor_kind kind = {"subscription", sizeof(struct subscription), routes,
                                           release};
    struct subscription *s = actor_spawn(&kind, parent);
    s->bus = bus;
    s->key = xstrdup(options->key);
    s->types = options->types;
    /* An "end" says when a job's cursor can be forgotten. */
    bus_add(bus, s->key, s->actor.id, s->types | EVENT_BIT(EVENT_END));
    if (!streq(s->key, ALL_JOBS)) {
        add_cursor(s, s->key, options->after);
        check_store(s, s->key);
    }
    if (s->types & EVENT_BIT(EVENT_OUTPUT))
        s->awaits_backlog = bus_ask_for_backlog(bus, &s->actor, s->key);
    if (bus->relay)
        actor_tell(&s->actor, bus->relay, &bus_subscribed, bus_note_new(s->key, 0, 0));
    return s->actor.id;
}

uint64_t subscription_next(struct actor *self, actor_id subscription)
{
    return actor_ask(self, subscription, &subscription_page, NEW(struct event_page));
}

void subscription_refresh(struct actor *self, actor_id subscription, const char *key, int64_t seq)
{
    actor_tell(self, subscription, &bus_grown, bus_note_new(key, seq, seq));
}

void subscription_finish(struct actor *self, actor_id subscription)
{
    actor_tell(self, subscription, &finish_topic, NULL);
}
