#include <pthread.h>

#include "base/metrics.h"
#include "tests/unit/unit.h"

#define THREADS 4

METRIC(failures, .name = "failures_total", .help = "Failures.",
       .labels = {{.name = "model"}, {.name = "kind", .values = METRIC_VALUES("slow", "down")}});
METRIC(waits, .name = "wait_seconds", .type = METRIC_HISTOGRAM, .help = "Waits.", .bounds = {1, 5});
METRIC(spent, .name = "spent_total", .help = "Money.", .is_for_admins = true);
METRIC(names, .name = "names_total", .help = "Names.", .labels = {{.name = "name"}});
METRIC(shared, .name = "shared_total", .help = "Counted by several threads.");

static bool prints(bool is_admin, const char *text)
{
    struct buf out = {0};
    metrics_print(&out, is_admin);
    bool is_found = strstr(buf_text(&out), text);
    buf_release(&out);
    return is_found;
}

TEST(series_exist_at_zero_and_only_admins_see_names_from_the_config)
{
    metric_declare(&failures, "a\"b\\c\nd");
    assert_true(prints(true, "failures_total{model=\"a\\\"b\\\\c\\nd\",kind=\"down\"} 0\n"));
    metric_count(&failures, "x", "down");
    metric_add(&failures, 2, "y", "down");
    assert_true(prints(true, "failures_total{model=\"y\",kind=\"down\"} 2\n"));
    assert_true(
        prints(false, "failures_total{kind=\"down\"} 3\nfailures_total{kind=\"slow\"} 0\n"));
    assert_false(prints(false, "model="));
    assert_true(prints(true, "\nspent_total 0\n"));
    assert_false(prints(false, spent.name));
}

TEST(a_histogram_has_cumulative_buckets)
{
    metric_observe(&waits, 1);
    metric_observe(&waits, 2.5);
    metric_observe(&waits, 9);
    assert_true(prints(false, "# TYPE wait_seconds histogram\n"
                              "wait_seconds_bucket{le=\"1\"} 1\n"
                              "wait_seconds_bucket{le=\"5\"} 2\n"
                              "wait_seconds_bucket{le=\"+Inf\"} 3\n"
                              "wait_seconds_sum 12.5\nwait_seconds_count 3\n"));
}

TEST(values_beyond_the_limit_count_as_other)
{
    for (uint64_t i = 0; i < MAX_METRIC_SERIES + 7; i++)
        metric_count(&names, number_key(i).text);
    metric_count(&names, "0");
    assert_true(prints(true, "names_total{name=\"other\"} 7\n"));
    assert_true(prints(true, "names_total{name=\"0\"} 2\n"));
}

static void *count_often(void *unused)
{
    for (int i = 0; i < 5000; i++)
        metric_count(&shared);
    return unused;
}

TEST(threads_lose_no_count)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count_often, NULL);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_true(prints(false, "shared_total 20000\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(series_exist_at_zero_and_only_admins_see_names_from_the_config),
        cmocka_unit_test(a_histogram_has_cumulative_buckets),
        cmocka_unit_test(values_beyond_the_limit_count_as_other),
        cmocka_unit_test(threads_lose_no_count),
    };
    return cmocka_run_group_tests_name("metrics", tests, NULL, NULL);
}
