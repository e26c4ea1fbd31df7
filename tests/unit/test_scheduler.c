/* The scheduler's decisions, with no processes, sockets or store. */
#include "actors/scheduler/fair_share.h"
#include "actors/scheduler/requeue.h"
#include "actors/scheduler/run_queue.h"
#include "tests/unit/unit.h"

#define SEEDS 300
#define NO_LIMIT INT64_MAX

static unsigned below(unsigned *seed, unsigned bound)
{
    return (unsigned)rand_r(seed) % bound;
}

/* Acts on the queue's decisions as the scheduler does. Returns them as "+a" for a start, "-a" for a
 * refusal after a stop, and "!a" for one after an outage. */
static char *drain(struct run_queue *queue)
{
    static const char marks[] = {
        [RUN_START] = '+', [RUN_REFUSE_STOPPED] = '-', [RUN_REFUSE_OUTAGE] = '!'};
    struct buf done = {0};
    void *job = NULL;
    enum run_decision decision = run_queue_next(queue, &job);
    for (; decision != RUN_WAIT; decision = run_queue_next(queue, &job)) {
        buf_printf(&done, "%c%s", marks[decision], (char *)job);
        if (decision == RUN_START)
            run_queue_take_slot(queue);
    }
    buf_putc(&done, '.');
    return buf_detach(&done);
}

TEST(jobs_start_in_order_as_slots_come_free)
{
    struct run_queue queue = {.slots = 2};
    char *names[] = {"a", "b", "c", "d"};
    for (size_t i = 0; i < COUNT(names); i++)
        run_queue_add(&queue, names[i], "m");
    assert_owned(drain(&queue), "+a+b.");
    assert_owned(drain(&queue), ".");
    run_queue_return_slot(&queue);
    assert_owned(drain(&queue), "+c.");
    queue.slots = 1;
    run_queue_return_slot(&queue);
    assert_int_equal(run_queue_free_slots(&queue), 0);
    assert_owned(drain(&queue), ".");
    run_queue_release(&queue);
}

TEST(an_outage_refuses_only_the_jobs_of_that_model)
{
    struct run_queue queue = {.slots = 2};
    run_queue_note_outage(&queue, "down");
    run_queue_add(&queue, "a", "down");
    run_queue_add(&queue, "b", "up");
    run_queue_add(&queue, "c", NULL);
    run_queue_add(&queue, "d", "down");
    run_queue_add(&queue, "e", "up");
    assert_owned(drain(&queue), "!a+b+c!d.");
    run_queue_release(&queue);
}

TEST(a_stop_refuses_all_that_wait_and_all_that_come_later)
{
    struct run_queue queue = {.slots = 1};
    run_queue_add(&queue, "a", "m");
    run_queue_add(&queue, "b", "m");
    assert_owned(drain(&queue), "+a.");
    queue.is_stopping = true;
    assert_owned(drain(&queue), "-b.");
    run_queue_return_slot(&queue);
    run_queue_add(&queue, "c", "m");
    assert_owned(drain(&queue), "-c.");
    run_queue_release(&queue);
}

static void run_random_queue(unsigned seed)
{
    static const char *const models[] = {"x", "y", "z"};
    struct run_queue queue = {.slots = 1 + below(&seed, 4)};
    size_t jobs[200], added = 0, decided = 0;
    bool is_down[COUNT(models)] = {0};
    while (added < COUNT(jobs)) {
        unsigned step = below(&seed, 200), model = below(&seed, COUNT(models));
        if (step < 110) {
            jobs[added] = model;
            run_queue_add(&queue, &jobs[added++], models[model]);
        } else if (step < 197 && queue.running) {
            run_queue_return_slot(&queue);
        } else if (step == 198) {
            is_down[model] = true;
            run_queue_note_outage(&queue, models[model]);
        }
        queue.is_stopping |= step == 199 && added > 150;
        void *job = NULL;
        enum run_decision decision = run_queue_next(&queue, &job);
        for (; decision != RUN_WAIT; decision = run_queue_next(&queue, &job)) {
            assert_ptr_equal(job, &jobs[decided]);
            assert_int_equal(decision == RUN_REFUSE_STOPPED, queue.is_stopping);
            assert_int_equal(decision == RUN_START, !queue.is_stopping && !is_down[jobs[decided]]);
            decided++;
            if (decision == RUN_START)
                run_queue_take_slot(&queue);
        }
        assert_true(queue.running <= queue.slots);
        /* A job waits only because every slot is taken. */
        assert_true(decided == added || (queue.running == queue.slots && !queue.is_stopping));
    }
    run_queue_release(&queue);
}

TEST(each_job_is_decided_once_and_in_order_whatever_happens)
{
    for (unsigned seed = 0; seed < SEEDS; seed++)
        run_random_queue(seed);
}

static struct queue_group group_of(char *owner, char *batch, int64_t waiting, int64_t slots)
{
    return (struct queue_group){
        .owner = owner, .batch = batch, .waiting = waiting, .slots = slots, .user = {.slots = 32}};
}

/* Returns the owners and batches that get the next `slots` slots. */
static char *fill(struct queue_group *items, size_t count, int slots)
{
    struct queue_groups groups = {items, count};
    struct buf order = {0};
    for (int i = 0; i < slots; i++) {
        struct queue_group *next = fair_share_next(&groups);
        if (!next)
            break;
        buf_printf(&order, "%s%s ", next->owner, next->batch);
        fair_share_note_taken(&groups, next, 1000 + i);
    }
    return buf_detach(&order);
}

TEST(the_user_with_the_fewest_running_goes_first_and_equals_take_turns)
{
    struct queue_group groups[] = {group_of("a", "", 9, NO_LIMIT), group_of("b", "", 9, NO_LIMIT),
                                   group_of("c", "", 1, NO_LIMIT)};
    groups[0].user.running = 2;
    groups[1].user.served = 20;
    groups[2].user.served = 10;
    assert_owned(fill(groups, COUNT(groups), 7), "c b b a b a b ");
}

TEST(users_and_batches_keep_to_their_slots)
{
    struct queue_group groups[] = {group_of("a", "1", 9, 2), group_of("b", "", 9, NO_LIMIT)};
    groups[1].user.slots = 3;
    groups[1].user.served = 1;
    assert_owned(fill(groups, COUNT(groups), 99), "a1 b a1 b b ");
}

TEST(a_long_batch_does_not_hold_up_its_owners_other_job)
{
    struct queue_group groups[] = {group_of("a", "", 1, NO_LIMIT), group_of("a", "1", 9999, 50)};
    groups[0].oldest_due = 500;
    assert_owned(fill(groups, COUNT(groups), 4), "a1 a a1 a1 ");
}

static void run_random_shares(unsigned seed)
{
    char *owners[] = {"a", "b", "c"}, *batches[] = {"", "1", "2"};
    struct queue_group items[COUNT(owners) * COUNT(batches)];
    struct queue_groups groups = {items, COUNT(items)};
    for (size_t i = 0; i < COUNT(items); i++) {
        size_t batch = i % COUNT(batches);
        items[i] = group_of(owners[i / COUNT(batches)], batches[batch], below(&seed, 6),
                            batch ? 1 + (int64_t)below(&seed, 3) : NO_LIMIT);
        items[i].user.slots = batch ? items[i - 1].user.slots : below(&seed, 9);
    }
    /* Two servers that hold nothing would each take half. */
    int64_t half = fair_share_of_cluster(&groups, &(struct queue_load){.servers = 2}), taken = 0;
    for (struct queue_group *next = fair_share_next(&groups); next;
         next = fair_share_next(&groups)) {
        for (size_t i = 0; i < COUNT(items); i++) {
            const struct queue_group *other = &items[i];
            if (other->waiting && other->running < other->slots &&
                other->user.running < other->user.slots)
                assert_true(next->user.running <= other->user.running);
        }
        fair_share_note_taken(&groups, next, (double)++taken);
        assert_true(next->waiting >= 0 && next->running <= next->slots);
        assert_true(next->user.running <= next->user.slots);
    }
    for (size_t i = 0; i < COUNT(items); i++)
        assert_true(!items[i].waiting || items[i].running == items[i].slots ||
                    items[i].user.running == items[i].user.slots);
    assert_int_equal(half, (taken + 1) / 2);
}

TEST(random_queues_fill_every_slot_fairly_and_no_more)
{
    for (unsigned seed = 0; seed < SEEDS; seed++)
        run_random_shares(seed);
}

TEST(a_server_takes_only_its_share)
{
    struct queue_group group = group_of("a", "", 10, NO_LIMIT);
    struct queue_groups groups = {&group, 1};
    assert_true(fair_share_of_cluster(&groups, &(struct queue_load){.servers = 1}) >= 10);
    assert_int_equal(fair_share_of_cluster(&groups, &(struct queue_load){3, 0, 2, 1}), 3);
    assert_int_equal(fair_share_of_cluster(&groups, &(struct queue_load){5, 2, 2, 1}), 3);
    assert_int_equal(fair_share_of_cluster(&groups, &(struct queue_load){3, 0, 20, 20}), 0);
}

TEST(a_job_is_due_again_only_if_time_can_help_it)
{
    const double now = 1000, wake_s = 60;
    const struct {
        struct job_ending ending;
        double due;
    } cases[] = {
        {{.status = JOB_DONE}, QUEUE_NEVER},
        {{.status = JOB_FAILED, .server_is_stopping = true}, QUEUE_NEVER},
        {{.status = JOB_PARKED, .awaits_approval = true}, QUEUE_NEVER},
        {{.status = JOB_PARKED}, now + wake_s},
        {{.status = JOB_PARKED, .store_failed = true}, now + RETRY_SOON_S},
        {{.status = JOB_PARKED, .server_is_stopping = true}, QUEUE_FIRST},
        {{.status = JOB_PARKED, .is_terminal = true}, QUEUE_AS_BEFORE},
        {{.status = JOB_UNKNOWN, .failed_to_open = true}, now + RETRY_SOON_S},
        {{.status = JOB_UNKNOWN, .failed_to_open = true, .server_is_stopping = true}, QUEUE_FIRST},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check(requeue_time(&cases[i].ending, now, wake_s) == cases[i].due, "case %zu", i);
    struct job_ending shaken = {.status = JOB_PARKED, .store_failed = true};
    assert_true(requeue_time(&shaken, now, 0.5) == now + 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_start_in_order_as_slots_come_free),
        cmocka_unit_test(an_outage_refuses_only_the_jobs_of_that_model),
        cmocka_unit_test(a_stop_refuses_all_that_wait_and_all_that_come_later),
        cmocka_unit_test(each_job_is_decided_once_and_in_order_whatever_happens),
        cmocka_unit_test(the_user_with_the_fewest_running_goes_first_and_equals_take_turns),
        cmocka_unit_test(users_and_batches_keep_to_their_slots),
        cmocka_unit_test(a_long_batch_does_not_hold_up_its_owners_other_job),
        cmocka_unit_test(random_queues_fill_every_slot_fairly_and_no_more),
        cmocka_unit_test(a_server_takes_only_its_share),
        cmocka_unit_test(a_job_is_due_again_only_if_time_can_help_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
