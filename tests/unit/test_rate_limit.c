/* Tests the rate limiter. It takes the time as an argument, so no test waits. */
#include <math.h>

#include "actors/model/rate_limit.h"
#include "tests/unit/unit.h"

/* Returns how many concurrent requests are admitted, up to 1,000. */
static size_t capacity(const struct rate_limit *rate_limit, double now)
{
    size_t count = 0;
    while (count < 1000 && rate_limit_admits(rate_limit, count, now))
        count++;
    return count;
}

TEST(all_requests_are_admitted_until_one_is_refused)
{
    struct rate_limit rate_limit = {0};
    assert_int_equal(capacity(&rate_limit, 100), 1000);
    rate_limit_accepted(&rate_limit, 0, 1);
    assert_int_equal(capacity(&rate_limit, 100), 1000);
}

TEST(after_a_pause_the_window_grows_one_by_one)
{
    struct rate_limit rate_limit = {0};
    rate_limit_refused(&rate_limit, 0, 30, 0, 100);
    assert_int_equal(capacity(&rate_limit, 129.9), 0);
    for (size_t count = 1; count < 20; count++) {
        assert_int_equal(capacity(&rate_limit, 130), count);
        rate_limit_accepted(&rate_limit, rate_limit.round, 1);
    }
}

TEST(a_burst_of_refusals_is_one_pause)
{
    struct rate_limit rate_limit = {0};
    rate_limit_refused(&rate_limit, 0, 10, 4, 100);
    for (int i = 0; i < 50; i++)
        rate_limit_refused(&rate_limit, 0, i % 2, 0, 101);
    assert_int_equal(rate_limit.pauses, 1);
    assert_int_equal(capacity(&rate_limit, 109.9), 0);
    assert_int_equal(capacity(&rate_limit, 110), 4);
    rate_limit_refused(&rate_limit, 0, 20, 0, 102);
    assert_int_equal(capacity(&rate_limit, 121.9), 0);
    assert_int_equal(capacity(&rate_limit, 122), 4);
}

TEST(an_answer_from_before_the_pause_does_not_grow_the_window)
{
    struct rate_limit rate_limit = {0};
    rate_limit_refused(&rate_limit, 0, 10, 0, 100);
    rate_limit_accepted(&rate_limit, 0, 50);
    assert_int_equal(capacity(&rate_limit, 105), 0);
    assert_int_equal(capacity(&rate_limit, 110), 1);
}

TEST(the_window_grows_slowly_past_where_it_was_refused)
{
    struct rate_limit rate_limit = {0};
    rate_limit_refused(&rate_limit, 0, 1, 4, 100);
    for (int i = 0; i < 16; i++)
        rate_limit_accepted(&rate_limit, rate_limit.round, 4);
    assert_int_equal(capacity(&rate_limit, 101), 4);
    for (int i = 0; i < 4; i++)
        rate_limit_accepted(&rate_limit, rate_limit.round, 4);
    assert_int_equal(capacity(&rate_limit, 101), 5);
}

TEST(pauses_double_up_to_a_cap_until_it_answers)
{
    static const double longest[] = {0.5, 1, 2, 4, 8, 8, 8};
    struct rate_limit rate_limit = {0};
    for (size_t i = 0; i < COUNT(longest); i++) {
        double now = 100 * (double)(i + 1);
        rate_limit_refused(&rate_limit, rate_limit.round, 0, 0, now);
        assert_int_equal(capacity(&rate_limit, now + longest[i] * 0.74), 0);
        assert_int_equal(capacity(&rate_limit, now + longest[i]), 1);
    }
    assert_true(rate_limit.down_since == 100);
    rate_limit_accepted(&rate_limit, rate_limit.round, 1);
    assert_true(rate_limit.down_since == 0);
    rate_limit_refused(&rate_limit, rate_limit.round, 0, 0, 1000);
    assert_int_equal(capacity(&rate_limit, 1000.5), 1);
    assert_true(fabs(rate_limit_backoff(UINT32_MAX) - 7) <= 1);
}

TEST(overloads_are_an_outage_only_when_nothing_gets_through)
{
    struct rate_limit rate_limit = {0};
    for (int i = 0; i < 100; i++) {
        assert_false(rate_limit_overloaded(&rate_limit, 0));
        if (i % 4 == 3)
            rate_limit_accepted(&rate_limit, 0, 1);
    }
    /* Of 1,000 sent at once, 50 fail before the first answer begins. */
    for (size_t failed = 1; failed <= 50; failed++)
        assert_false(rate_limit_overloaded(&rate_limit, 1000 - failed));
    assert_true(rate_limit_overloaded(&rate_limit, 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_requests_are_admitted_until_one_is_refused),
        cmocka_unit_test(after_a_pause_the_window_grows_one_by_one),
        cmocka_unit_test(a_burst_of_refusals_is_one_pause),
        cmocka_unit_test(an_answer_from_before_the_pause_does_not_grow_the_window),
        cmocka_unit_test(the_window_grows_slowly_past_where_it_was_refused),
        cmocka_unit_test(overloads_are_an_outage_only_when_nothing_gets_through),
        cmocka_unit_test(pauses_double_up_to_a_cap_until_it_answers),
    };
    return cmocka_run_group_tests_name("rate_limit", tests, NULL, NULL);
}
