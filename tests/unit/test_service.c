/* The checks that the service makes for every front end, before an operation touches the store. */
#include "actors/server/routes.h"
#include "actors/service/service.h"
#include "tests/unit/unit.h"

static struct error submit(const char *user, const char *params)
{
    struct service_call call = {
        .operation = OP_SUBMIT, .caller.user = xstrdup(user), .params = json_parse_text(params)};
    struct error err = {0};
    assert_int_equal(service_run(&call, &err), -1);
    service_call_release(&call);
    return err;
}

static void a_call_without_a_caller_is_not_the_operators(void **state)
{
    (void)state;
    assert_int_equal(submit(NULL, "{\"task\": \"Do it.\"}").kind, ERR_DENIED);
}

static void a_user_may_name_nothing_on_this_machine(void **state)
{
    (void)state;
    static const char *const names[] = {"folder", "default_folder", "repo",  "include",
                                        "vm",     "mounts",         "setup", "allow"};
    for (size_t i = 0; i < COUNT(names); i++) {
        char *params = xformat("{\"task\": \"Do it.\", \"%s\": \"x\"}", names[i]);
        struct error err = submit("ann", params);
        assert_int_equal(err.kind, ERR_DENIED);
        assert_non_null(strstr(err.cause, names[i]));
        free(params);
    }
}

/* The HTTP transport relies on this. */
static void every_operation_has_a_route_that_is_served(void **state)
{
    (void)state;
#define ROW(id, function, needs) {id, needs},
    static const struct {
        enum operation id;
        unsigned needs;
    } all[] = {OPERATIONS(ROW)};
    for (size_t i = 0; i < COUNT(all); i++) {
        if (all[i].needs & NEEDS_ACCOUNT)
            continue;
        const struct api_route *route = route_of_operation(all[i].id);
        struct buf allowed = {0};
        char *parameter = NULL;
        assert_non_null(route);
        assert_false(route->is_public);
        assert_ptr_equal(route_find(route->method, route->path, &parameter, &allowed), route);
        buf_release(&allowed);
        free(parameter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_without_a_caller_is_not_the_operators),
        cmocka_unit_test(a_user_may_name_nothing_on_this_machine),
        cmocka_unit_test(every_operation_has_a_route_that_is_served),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
