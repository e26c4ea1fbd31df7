#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "actors/runtime/actor.h"
#include "actors/runtime/workers.h"
#include "tests/unit/unit.h"

/* A timer for this long never fires in a test. */
#define NEVER 1e6

struct parcel {
    int value;
    pthread_t thread;
};

struct peer {
    struct actor actor;
};

/* What the routes have seen. Each test ends by checking that no parcel is left. */
static struct {
    int parcels, notes, cancels, cluster_released, peer_replies;
} seen;
static struct actor *self;
static sem_t gate;

static void release_parcel(void *body)
{
    (void)body;
    seen.parcels--;
}

static const struct topic twice = {"twice", release_parcel}, hold = {"hold", release_parcel},
                          serve = {"serve", release_parcel}, quit = {"quit", release_parcel},
                          note = {"note", release_parcel}, unknown = {"unknown", release_parcel},
                          tick = {"tick", NULL}, tock = {"tock", NULL};

static struct parcel *parcel(int value)
{
    struct parcel *body = NEW(struct parcel);
    body->value = value;
    seen.parcels++;
    return body;
}

static int work_twice(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct parcel *parcel = body;
    parcel->thread = pthread_self();
    parcel->value *= 2;
    return parcel->value < 0 ? error_set(err, ERR_USAGE, NULL, "negative") : 0;
}

static int work_at_gate(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)body;
    sem_wait(&gate);
    return *cancelled ? error_set(err, ERR_CANCELLED, NULL, "cancelled") : 0;
}

static int work_until_cancelled(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)body;
    while (!*cancelled)
        sched_yield();
    return error_set(err, ERR_CANCELLED, NULL, "cancelled");
}

static void on_twice(void *peer, struct message *request)
{
    (void)peer;
    ((struct parcel *)request->body)->value *= 2;
    actor_reply(request, NULL);
}

static void on_hold(void *peer, struct message *request)
{
    (void)peer;
    (void)request;
}

static void on_cancel(void *peer, struct message *request)
{
    (void)peer;
    seen.cancels++;
    actor_reply(request, &(struct error){.kind = ERR_CANCELLED});
}

static void on_serve(void *peer, struct message *request)
{
    (void)peer;
    actor_serve(request, LANE_SLOW, work_at_gate);
}

static void on_quit(void *peer, struct message *request)
{
    (void)request;
    actor_stop(((struct actor *)peer)->id);
}

static void on_note(void *peer, struct message *message)
{
    (void)peer;
    assert_int_equal(((struct parcel *)message->body)->value, seen.notes++);
}

static void on_reply(void *peer, struct message *reply)
{
    (void)peer;
    (void)reply;
    seen.peer_replies++;
}

static void on_tick(void *peer, struct message *message)
{
    actor_tell(peer, self->id, message->topic, NULL);
}

static void release_peer(void *peer)
{
    (void)peer;
    seen.cluster_released++;
}

static struct actor *spawn_peer(struct actor *parent)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &twice, on_twice},
                                          {MESSAGE_REQUEST, &hold, on_hold},
                                          {MESSAGE_CANCEL, &hold, on_cancel},
                                          {MESSAGE_REPLY, &hold, on_reply},
                                          {MESSAGE_REQUEST, &serve, on_serve},
                                          {MESSAGE_REQUEST, &quit, on_quit},
                                          {MESSAGE_NOTE, &note, on_note},
                                          {MESSAGE_TIMER, &tick, on_tick},
                                          {0}};
    static const struct actor_kind kind = {"peer", sizeof(struct peer), routes, release_peer};
    return actor_spawn(&kind, parent);
}

/* The next message must be this reply. Gives its parcel's value. */
static int expect_reply(uint64_t request, enum error_kind kind)
{
    struct message *reply = runtime_await(self);
    assert_int_equal(reply->kind, MESSAGE_REPLY);
    assert_int_equal(reply->id, request);
    assert_int_equal(reply->err ? reply->err->kind : ERR_NONE, kind);
    int value = ((struct parcel *)reply->body)->value;
    message_free(reply);
    return value;
}

static void expect_message(enum message_kind kind, const struct topic *topic)
{
    struct message *message = runtime_await(self);
    assert_int_equal(message->kind, kind);
    assert_string_equal(message->topic->name, topic->name);
    message_free(message);
}

/* Lets short exchanges run out, and fails if any of them brings the test a message. */
static void expect_silence(void)
{
    for (int i = 0; i < 2; i++) {
        actor_timer(self, &tock, 0);
        expect_message(MESSAGE_TIMER, &tock);
    }
    assert_int_equal(self->waiting, 0);
}

static int set_up(void **state)
{
    (void)state;
    static const struct actor_kind kind = {.name = "test", .size = sizeof(struct actor)};
    struct error err;
    memset(&seen, 0, sizeof seen);
    sem_init(&gate, 0, 0);
    assert_ok(runtime_start(&err));
    self = actor_spawn(&kind, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    if (self)
        runtime_finish(self);
    sem_destroy(&gate);
    assert_int_equal(seen.parcels, 0);
    return 0;
}

TEST(a_request_comes_back_filled_in)
{
    actor_id peer = spawn_peer(self)->id;
    uint64_t first = actor_ask(self, peer, &twice, parcel(21));
    uint64_t second = actor_ask(self, peer, &twice, parcel(4));
    assert_int_equal(expect_reply(first, ERR_NONE), 42);
    assert_int_equal(expect_reply(second, ERR_NONE), 8);
    expect_silence();
}

TEST(a_request_with_no_route_fails_and_a_note_is_dropped)
{
    actor_id peer = spawn_peer(self)->id;
    assert_true(actor_tell(self, peer, &unknown, parcel(0)));
    assert_int_equal(expect_reply(actor_ask(self, peer, &unknown, parcel(7)), ERR_FAILED), 7);
    expect_silence();
    assert_int_equal(seen.parcels, 0);
}

TEST(a_request_to_one_that_is_gone_fails)
{
    actor_id peer = spawn_peer(self)->id;
    actor_stop(peer);
    assert_false(actor_lives(peer));
    assert_int_not_equal(spawn_peer(self)->id, peer);
    assert_false(actor_tell(self, peer, &note, parcel(0)));
    assert_int_equal(expect_reply(actor_ask(self, peer, &twice, parcel(3)), ERR_GONE), 3);
    expect_reply(actor_ask(self, 0, &twice, parcel(3)), ERR_GONE);
    expect_silence();
}

TEST(a_stop_answers_held_and_waiting_requests_once_each)
{
    actor_id peer = spawn_peer(self)->id;
    const struct topic *topics[] = {&hold, &hold, &quit, &twice, &hold};
    uint64_t requests[COUNT(topics)];
    for (size_t i = 0; i < COUNT(topics); i++)
        requests[i] = actor_ask(self, peer, topics[i], parcel((int)i));
    assert_true(actor_tell(self, peer, &note, parcel(0)));
    for (size_t i = 0; i < COUNT(topics); i++) {
        struct message *reply = runtime_await(self);
        uint64_t *request = &requests[((struct parcel *)reply->body)->value];
        assert_int_equal(reply->id, *request);
        check(reply->err && reply->err->kind == ERR_GONE, "a request did not fail");
        *request = 0;
        message_free(reply);
    }
    expect_silence();
    assert_int_equal(seen.notes, 0);
    assert_int_equal(seen.cluster_released, 1);
    assert_int_equal(seen.parcels, 0);
}

TEST(a_full_mailbox_refuses_until_it_has_room)
{
    actor_id peer = spawn_peer(self)->id;
    for (int i = 0; i < MAX_MAILBOX - 1; i++)
        assert_true(actor_tell(self, peer, &note, parcel(i)));
    uint64_t last = actor_ask(self, peer, &twice, parcel(1));
    assert_false(actor_tell(self, peer, &note, parcel(-1)));
    assert_int_equal(expect_reply(actor_ask(self, peer, &twice, parcel(5)), ERR_BUSY), 5);
    assert_int_equal(expect_reply(last, ERR_NONE), 2);
    assert_int_equal(seen.notes, MAX_MAILBOX - 1);
    assert_int_equal(expect_reply(actor_ask(self, peer, &twice, parcel(5)), ERR_NONE), 10);
    expect_silence();
}

TEST(a_reply_reaches_a_full_mailbox)
{
    struct actor *asker = spawn_peer(self);
    actor_id id = asker->id;
    for (int i = 0; i < MAX_MAILBOX; i++)
        assert_true(actor_tell(self, id, &note, parcel(i)));
    actor_ask(asker, 0, &hold, parcel(0));
    while (asker->waiting)
        expect_silence();
    assert_int_equal(seen.peer_replies, 1);
}

TEST(a_cancel_reaches_the_holder_once)
{
    actor_id peer = spawn_peer(self)->id;
    uint64_t held = actor_ask(self, peer, &hold, parcel(0));
    expect_silence();
    uint64_t waiting = actor_ask(self, peer, &hold, parcel(0));
    for (int i = 0; i < 2; i++) {
        actor_cancel(held);
        actor_cancel(waiting);
    }
    expect_reply(held, ERR_CANCELLED);
    expect_reply(waiting, ERR_CANCELLED);
    actor_cancel(held);
    expect_silence();
    assert_int_equal(seen.cancels, 2);
}

TEST(a_cancel_that_comes_too_late_changes_nothing)
{
    uint64_t request = actor_ask(self, spawn_peer(self)->id, &twice, parcel(2));
    actor_cancel(request);
    assert_int_equal(expect_reply(request, ERR_NONE), 4);
    expect_silence();
}

TEST(a_stop_cancels_what_the_actor_asked_for)
{
    struct actor *asker = spawn_peer(self);
    actor_ask(asker, spawn_peer(self)->id, &hold, parcel(0));
    expect_silence();
    actor_stop(asker->id);
    expect_silence();
    assert_int_equal(seen.cancels, 1);
    assert_int_equal(seen.peer_replies, 0);
    assert_int_equal(seen.parcels, 0);
}

TEST(children_stop_with_their_parent)
{
    struct actor *parent = spawn_peer(self), *child = spawn_peer(parent);
    actor_id middle = spawn_peer(parent)->id, last = spawn_peer(parent)->id;
    actor_id family[] = {parent->id, child->id, last, spawn_peer(child)->id};
    actor_id other = spawn_peer(self)->id;
    uint64_t request = actor_ask(self, family[3], &hold, parcel(0));
    actor_stop(middle);
    expect_silence();
    for (size_t i = 0; i < COUNT(family); i++)
        assert_true(actor_lives(family[i]));
    actor_stop(family[0]);
    for (size_t i = 0; i < COUNT(family); i++)
        assert_false(actor_lives(family[i]));
    assert_true(actor_lives(other));
    expect_reply(request, ERR_GONE);
    expect_silence();
    assert_int_equal(seen.cluster_released, 5);
}

TEST(a_timer_moves_both_ways_and_fires_once)
{
    actor_timer(self, &tick, 0);
    actor_timer(self, &tick, NEVER);
    expect_silence();
    actor_timer(self, &tick, 0);
    actor_timer(self, &tick, 0);
    expect_message(MESSAGE_TIMER, &tick);
    expect_silence();
}

TEST(a_timer_stops_when_told_and_with_its_actor)
{
    struct actor *peer = spawn_peer(self);
    actor_timer(peer, &tick, 0);
    expect_message(MESSAGE_NOTE, &tick);
    actor_timer(peer, &tick, 0);
    actor_timer(peer, &tick, -1);
    expect_silence();
    actor_timer(peer, &tick, 0);
    actor_stop(peer->id);
    actor_timer(peer, &tick, 0);
    expect_silence();
}

TEST(work_runs_off_the_loop_on_both_lanes)
{
    for (enum lane lane = LANE_QUICK; lane <= LANE_SLOW; lane++) {
        uint64_t request = actor_work(self, lane, &twice, parcel(21), work_twice);
        struct message *reply = runtime_await(self);
        const struct parcel *body = reply->body;
        assert_int_equal(reply->id, request);
        assert_null(reply->err);
        assert_int_equal(body->value, 42);
        assert_false(pthread_equal(body->thread, pthread_self()));
        message_free(reply);
        expect_reply(actor_work(self, lane, &twice, parcel(-1), work_twice), ERR_USAGE);
    }
    expect_silence();
}

TEST(slow_work_does_not_hold_up_the_quick)
{
    enum { STUCK = 40 };
    bool answered[STUCK] = {false};
    for (int i = 0; i < STUCK; i++)
        actor_work(self, LANE_SLOW, &hold, parcel(i), work_at_gate);
    expect_reply(actor_work(self, LANE_QUICK, &twice, parcel(1), work_twice), ERR_NONE);
    expect_reply(actor_work(self, LANE_SLOW, &twice, parcel(1), work_twice), ERR_NONE);
    for (int i = 0; i < STUCK; i++) {
        sem_post(&gate);
        struct message *reply = runtime_await(self);
        bool *flag = &answered[((struct parcel *)reply->body)->value];
        assert_false(*flag);
        *flag = true;
        message_free(reply);
    }
    expect_silence();
}

static void open_gate(int requests)
{
    for (int i = 0; i < requests; i++)
        sem_post(&gate);
    for (int i = 0; i < requests; i++)
        message_free(runtime_await(self));
}

TEST(a_jobs_further_work_waits_for_its_own_and_holds_up_no_other_job)
{
    actor_set_job(self, "busy");
    for (int i = 0; i < QUICK_WORK_PER_JOB; i++)
        actor_work(self, LANE_QUICK, &hold, parcel(i), work_at_gate);
    actor_work(self, LANE_QUICK, &twice, parcel(1), work_twice);
    expect_silence();
    actor_set_job(self, "other");
    expect_reply(actor_work(self, LANE_QUICK, &twice, parcel(1), work_twice), ERR_NONE);
    open_gate(QUICK_WORK_PER_JOB);
    message_free(runtime_await(self));
    expect_silence();
}

TEST(many_busy_jobs_hold_up_no_other_job)
{
    enum { JOBS = 10, EACH = 10 };
    for (int job = 0; job < JOBS; job++) {
        actor_set_job(self, (char[]){(char)('a' + job), '\0'});
        for (int i = 0; i < EACH; i++)
            actor_work(self, LANE_QUICK, &hold, parcel(i), work_at_gate);
    }
    actor_set_job(self, "other");
    expect_reply(actor_work(self, LANE_QUICK, &twice, parcel(1), work_twice), ERR_NONE);
    open_gate(JOBS * EACH);
    expect_silence();
}

TEST(cancelled_work_is_told_and_still_answered)
{
    uint64_t request = actor_work(self, LANE_QUICK, &hold, parcel(0), work_at_gate);
    actor_cancel(request);
    expect_silence();
    sem_post(&gate);
    expect_reply(request, ERR_CANCELLED);
    expect_silence();
}

TEST(a_request_with_a_worker_outlives_its_target)
{
    actor_id peer = spawn_peer(self)->id;
    uint64_t request = actor_ask(self, peer, &serve, parcel(9));
    expect_silence();
    actor_stop(peer);
    expect_silence();
    sem_post(&gate);
    assert_int_equal(expect_reply(request, ERR_NONE), 9);
    expect_silence();
}

TEST(finishing_frees_all_that_is_under_way)
{
    struct actor *first = spawn_peer(self), *second = spawn_peer(first);
    actor_ask(self, first->id, &hold, parcel(0));
    actor_ask(first, second->id, &hold, parcel(0));
    actor_ask(second, first->id, &hold, parcel(0));
    expect_silence();
    actor_work(second, LANE_SLOW, &hold, parcel(0), work_until_cancelled);
    actor_work(self, LANE_QUICK, &hold, parcel(0), work_until_cancelled);
    actor_ask(first, self->id, &twice, parcel(0));
    actor_tell(first, self->id, &note, parcel(0));
    actor_tell(self, second->id, &note, parcel(0));
    runtime_finish(self);
    self = NULL;
    assert_int_equal(seen.parcels, 0);
    assert_int_equal(seen.cluster_released, 2);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_request_comes_back_filled_in),
        CASE(a_request_with_no_route_fails_and_a_note_is_dropped),
        CASE(a_request_to_one_that_is_gone_fails),
        CASE(a_stop_answers_held_and_waiting_requests_once_each),
        CASE(a_full_mailbox_refuses_until_it_has_room),
        CASE(a_reply_reaches_a_full_mailbox),
        CASE(a_cancel_reaches_the_holder_once),
        CASE(a_cancel_that_comes_too_late_changes_nothing),
        CASE(a_stop_cancels_what_the_actor_asked_for),
        CASE(children_stop_with_their_parent),
        CASE(a_timer_moves_both_ways_and_fires_once),
        CASE(a_timer_stops_when_told_and_with_its_actor),
        CASE(work_runs_off_the_loop_on_both_lanes),
        CASE(slow_work_does_not_hold_up_the_quick),
        CASE(a_jobs_further_work_waits_for_its_own_and_holds_up_no_other_job),
        CASE(many_busy_jobs_hold_up_no_other_job),
        CASE(cancelled_work_is_told_and_still_answered),
        CASE(a_request_with_a_worker_outlives_its_target),
        CASE(finishing_frees_all_that_is_under_way),
    };
    /* A lost reply would otherwise hang the run. */
    alarm(300);
    return cmocka_run_group_tests_name("runtime", tests, NULL, NULL);
}
