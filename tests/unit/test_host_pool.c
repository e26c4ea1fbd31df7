/* How VMs are distributed over a pool of ssh hosts. */
#include "base/clock.h"
#include "tests/unit/unit.h"
#include "vm/drivers/ssh/host_pool.h"

/* Returns the chosen host, or "busy". Outages are global, so each test uses its own hosts. */
static char *place(const char *settings, const char *vms_in_use, const char *job)
{
    cJSON *entry = json_of(settings), *others = json_of(vms_in_use), *record = json_of("{}");
    struct error err;
    json_set_string(record, "name", "new");
    json_set_string(record, "job", job);
    int result =
        host_pool_place(&(struct vm_spec){.settings = entry, .vms_in_use = others}, record, &err);
    assert_true(result == 0 || err.kind == ERR_BUSY);
    char *host = xstrdup(result == 0 ? json_string(record, "host", "") : "busy");
    cJSON_Delete(entry);
    cJSON_Delete(others);
    cJSON_Delete(record);
    return host;
}

static void report(const char *settings, const char *host, enum error_kind kind)
{
    cJSON *entry = json_of(settings);
    host_pool_report(&(struct vm_spec){.settings = entry}, host,
                     kind ? &(struct error){.kind = kind} : NULL);
    cJSON_Delete(entry);
}

TEST(the_least_loaded_host_wins_until_all_are_full)
{
    const char *pool = "{'hosts':['a','b'],'slots':1}";
    assert_owned(place("{'hosts':['a','b']}", "[{'host':'a','job':'1'}]", "x"), "b");
    assert_owned(place(pool, "[{'host':'b','job':'1'},{'job':'2'}]", "x"), "a");
    assert_owned(place(pool, "[{'host':'a','job':'1'},{'host':'b','job':'2'}]", "x"), "busy");
}

TEST(a_job_or_a_warm_vm_occupies_one_slot)
{
    const char *pool = "{'hosts':['c'],'slots':2}";
    assert_owned(place(pool, "[{'host':'c','job':'1'},{'host':'c','job':'1'}]", "x"), "c");
    assert_owned(place(pool, "[{'host':'c','job':'1'},{'host':'c','job':'x'}]", "x"), "c");
    assert_owned(place(pool, "[{'host':'c','name':'1'},{'host':'c','name':'2'}]", ""), "busy");
    assert_owned(place("{'hosts':['d','c']}", "[{'host':'c','job':'x'}]", "x"), "c");
}

TEST(a_dead_host_is_skipped_unless_all_are)
{
    const char *pool = "{'hosts':['e','f'],'slots':1,'silence_s':3600}";
    report(pool, "e", ERR_CANCELLED);
    assert_owned(place(pool, "[]", "x"), "e");
    report(pool, "f", ERR_UNAVAILABLE);
    assert_owned(place(pool, "[{'host':'e','job':'1'}]", "x"), "busy");
    report(pool, "e", ERR_FAILED);
    assert_owned(place(pool, "[]", "x"), "f");
    assert_owned(place(pool, "[]", "x"), "e");
    report(pool, "e", ERR_NONE);
    assert_owned(place(pool, "[]", "x"), "e");
}

TEST(a_dead_host_is_retried_with_a_growing_backoff)
{
    const char *pool = "{'hosts':['g','h'],'silence_s':0.01}";
    for (int times = 1; times <= 4; times *= 2) {
        double failed = clock_steady();
        report(pool, "g", ERR_UNAVAILABLE);
        for (bool tried = false; !tried;) {
            char *host = place(pool, "[]", "x");
            tried = streq(host, "g");
            free(host);
        }
        assert_true(clock_steady() >= failed + 0.01 * times);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_loaded_host_wins_until_all_are_full),
        cmocka_unit_test(a_job_or_a_warm_vm_occupies_one_slot),
        cmocka_unit_test(a_dead_host_is_skipped_unless_all_are),
        cmocka_unit_test(a_dead_host_is_retried_with_a_growing_backoff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
