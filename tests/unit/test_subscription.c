/* A subscription over a real store. The test is both the publisher and the subscriber. */
#include "actors/events/subscription.h"
#include "tests/unit/unit.h"

static char *folder;
static struct event_bus *bus;
static struct actor *self;
static struct error err;

static int set_up(void **state)
{
    (void)state;
    static const struct actor_kind kind = {"test", sizeof(struct actor), NULL, NULL};
    folder = scratch_make();
    struct store *store = store_open(folder, NULL, &err);
    check(store, "%s", err.cause);
    assert_ok(runtime_start(&err));
    bus = bus_new(store);
    self = actor_spawn(&kind, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    runtime_finish(self);
    assert_int_equal(bus->listeners.count, 0);
    store_close(bus->store);
    bus_free(bus);
    scratch_remove(folder);
    return 0;
}

/* Logs one event with `size` bytes of text. Without `publishes`, it is as if another process did.
 */
static void log_event(const char *key, enum event_type type, int size, bool publishes)
{
    struct append append = {.key = xstrdup(key), .summary = xstrdup("{}")}, *all = &append;
    assert_ok(store_claim(bus->store, key, true, &append.after, &err));
    *PUSH(append.events, append.count) =
        (struct event){.type = type, .data = xformat("{\"text\":\"%*s\"}", size, "")};
    assert_ok(store_append(bus->store, &all, 1, &err));
    if (publishes)
        bus_publish_logged(bus, self, &append);
    append_release(&append);
}

static actor_id subscribe(const char *key, int64_t after, uint64_t types)
{
    return subscription_open(
        self, bus, &(struct subscription_options){.key = key, .after = after, .types = types});
}

/* Finishes the subscription. Returns its events as KEY and seq, or KEY and "~" for a live one. */
static char *drain(actor_id subscription)
{
    struct buf seen = {0};
    subscription_finish(self, subscription);
    for (bool is_last = false; !is_last;) {
        subscription_next(self, subscription);
        struct message *reply = runtime_await(self);
        const struct event_page *page = reply->body;
        assert_null(reply->err);
        for (size_t i = 0; i < page->count; i++) {
            const struct job_event *event = &page->events[i];
            if (event->event.seq)
                buf_printf(&seen, "%s%d ", event->key, (int)event->event.seq);
            else
                buf_printf(&seen, "%s~ ", event->key);
        }
        is_last = page->is_last;
        message_free(reply);
    }
    return buf_detach(&seen);
}

TEST(it_catches_up_and_keeps_live_events_in_their_place)
{
    for (int i = 0; i < 3; i++)
        log_event("a", EVENT_WARNING, 1, true);
    actor_id subscription = subscribe("a", 1, ALL_EVENTS);
    bus_publish_live(bus, self, "a", 3, EVENT_TEXT, "{}");
    log_event("a", EVENT_WARNING, 1, true);
    log_event("b", EVENT_WARNING, 1, true);
    assert_owned(drain(subscription), "a2 a3 a~ a4 ");
}

TEST(a_gap_is_filled_from_the_store)
{
    log_event("a", EVENT_WARNING, 1, true);
    actor_id subscription = subscribe("a", FROM_NOW, LOGGED_EVENTS);
    log_event("a", EVENT_WARNING, 1, true);
    log_event("a", EVENT_WARNING, 1, false);
    log_event("a", EVENT_WARNING, 1, true);
    bus_publish_live(bus, self, "a", 4, EVENT_TEXT, "{}");
    assert_owned(drain(subscription), "a2 a3 a4 ");
}

TEST(a_slow_subscriber_loses_only_live_events)
{
    enum { EVENTS = 12, BYTES = 100 * 1000 };
    actor_id subscription = subscribe("a", FROM_NOW, ALL_EVENTS);
    char *text = xformat("{\"text\":\"%*s\"}", BYTES, "");
    struct buf expected = {0};
    for (int seq = 1; seq <= EVENTS; seq++) {
        log_event("a", EVENT_WARNING, BYTES, true);
        bus_publish_live(bus, self, "a", seq, EVENT_TEXT, text);
        /* The third live event fills the buffer. */
        buf_printf(&expected, "a%d %s", seq, seq <= 3 ? "a~ " : "");
    }
    assert_owned(drain(subscription), expected.data);
    buf_release(&expected);
    free(text);
}

TEST(it_can_follow_some_types_of_all_jobs)
{
    assert_false(bus_wants(bus, "a", EVENT_TROUBLE));
    actor_id subscription =
        subscribe(ALL_JOBS, FROM_NOW, EVENT_BIT(EVENT_WARNING) | EVENT_BIT(EVENT_TROUBLE));
    assert_true(bus_wants(bus, "a", EVENT_TROUBLE));
    assert_false(bus_wants(bus, "a", EVENT_TEXT));
    log_event("a", EVENT_WARNING, 1, true);
    log_event("b", EVENT_STEER, 1, true);
    log_event("b", EVENT_WARNING, 1, true);
    bus_publish_live(bus, self, "b", 2, EVENT_TROUBLE, "{}");
    log_event("a", EVENT_END, 1, true);
    log_event("a", EVENT_WARNING, 1, true);
    assert_owned(drain(subscription), "a1 b2 b~ a3 ");
}

#define WITH_BUS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BUS(it_catches_up_and_keeps_live_events_in_their_place),
        WITH_BUS(a_gap_is_filled_from_the_store),
        WITH_BUS(a_slow_subscriber_loses_only_live_events),
        WITH_BUS(it_can_follow_some_types_of_all_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
