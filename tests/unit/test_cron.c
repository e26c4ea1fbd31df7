/* tests/e2e/test_schedules.py compares random expressions with croniter. */
#include <time.h>

#include "base/cron.h"
#include "tests/unit/unit.h"

#define STAMP "%Y-%m-%d %H:%M"

static struct error err;

/* Both `after` and the result are in UTC. */
static char *next_three(const char *expression, const char *zone, const char *after)
{
    struct tm parts = {0};
    struct buf out = {0};
    double times[3];
    assert_non_null(strptime(after, STAMP, &parts));
    assert_ok(cron_next(expression, zone, (double)timegm(&parts), times, COUNT(times), &err));
    for (size_t i = 0; i < COUNT(times); i++) {
        char text[32];
        strftime(text, sizeof text, STAMP, gmtime_r(&(time_t){(time_t)times[i]}, &parts));
        buf_printf(&out, "%s%s", i ? ", " : "", text);
    }
    return buf_detach(&out);
}

TEST(a_skipped_time_never_matches_and_a_repeated_one_matches_twice)
{
    assert_owned(next_three("30 2 * * *", "America/New_York", "2026-03-07 00:00"),
                 "2026-03-07 07:30, 2026-03-09 06:30, 2026-03-10 06:30");
    assert_owned(next_three("30 1 * * *", "America/New_York", "2026-11-01 00:00"),
                 "2026-11-01 05:30, 2026-11-01 06:30, 2026-11-02 06:30");
}

TEST(sunday_is_0_and_7)
{
    static const char *const forms[] = {"0 0 * * 0,6", "0 0 * * 6-7", " 0\t0 *  * SAT-sun "};
    for (size_t i = 0; i < COUNT(forms); i++)
        assert_owned(next_three(forms[i], "UTC", "2026-01-03 00:00"),
                     "2026-01-04 00:00, 2026-01-10 00:00, 2026-01-11 00:00");
}

TEST(either_kind_of_day_matches_if_both_are_given)
{
    assert_owned(next_three("0 0 13 * 5", "UTC", "2026-01-05 00:00"),
                 "2026-01-09 00:00, 2026-01-13 00:00, 2026-01-16 00:00");
}

TEST(a_step_can_start_at_a_value)
{
    assert_owned(next_three("5/30 * * * *", "UTC", "2026-01-01 00:05"),
                 "2026-01-01 00:35, 2026-01-01 01:05, 2026-01-01 01:35");
}

TEST(a_leap_day_can_be_eight_years_away)
{
    assert_owned(next_three("0 0 29 2 *", "UTC", "2092-02-29 00:00"),
                 "2096-02-29 00:00, 2104-02-29 00:00, 2108-02-29 00:00");
}

TEST(wrong_expressions_and_zones_are_refused)
{
    static const char *const expressions[] = {"",
                                              "@daily",
                                              "* * * *",
                                              "0 * * * * *",
                                              "60 * * * *",
                                              "* * 0 * *",
                                              "* * L * *",
                                              "* * 1W * *",
                                              "* * * * 1#2",
                                              "* * ? * *",
                                              "*/0 * * * *",
                                              "5-1 * * * *",
                                              "1, * * * *",
                                              "-1 * * * *",
                                              "* * * * 8",
                                              "* * * 13 *",
                                              "* * * * mo",
                                              "* * 31 4 *",
                                              "1- * * * *",
                                              "*-5 * * * *",
                                              "* * * * 1-",
                                              "* * * * *\n",
                                              "99999999999 * * * *"};
    static const char *const zones[] = {"",         "Europe",    "Europe/",        "europe/berlin",
                                        "/UTC",     "localtime", "Europe/../UTC",  "right/UTC",
                                        "zone.tab", "+01:00",    "Europe//Berlin", "Nowhere"};
    for (size_t i = 0; i < COUNT(expressions); i++)
        check(cron_check(expressions[i], "UTC", &err) < 0, "\"%s\" is taken", expressions[i]);
    for (size_t i = 0; i < COUNT(zones); i++)
        check(cron_check("* * * * *", zones[i], &err) < 0, "\"%s\" is taken", zones[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_skipped_time_never_matches_and_a_repeated_one_matches_twice),
        cmocka_unit_test(sunday_is_0_and_7),
        cmocka_unit_test(either_kind_of_day_matches_if_both_are_given),
        cmocka_unit_test(a_step_can_start_at_a_value),
        cmocka_unit_test(a_leap_day_can_be_eight_years_away),
        cmocka_unit_test(wrong_expressions_and_zones_are_refused),
    };
    return cmocka_run_group_tests_name("cron", tests, NULL, NULL);
}
