/* Checks each row of config/tool_kinds.h against the kind's own struct. */
#include "actors/tools/tool.h"
#include "tests/unit/unit.h"

#define ROW(kind, needs_workspace) {#kind, &kind##_tool},
static const struct {
    const char *name;
    const struct tool_kind *kind;
} rows[] = {TOOL_KINDS(ROW)};

TEST(each_kind_has_its_rows_name_a_definition_and_one_way_to_run)
{
    for (size_t i = 0; i < COUNT(rows); i++) {
        const struct tool_kind *kind = rows[i].kind;
        assert_string_equal(kind->name, rows[i].name);
        check(kind->max_bytes, "%s has no max_bytes", kind->name);
        check(!!kind->run + !!kind->prepare + !!kind->actor == 1 && !kind->prepare == !kind->finish,
              "%s needs run, or prepare and finish, or actor", kind->name);
        cJSON *definition = kind->definition ? json_parse_text(kind->definition) : NULL;
        check(kind->definition ? json_get(definition, "parameters") != NULL : kind->define != NULL,
              "%s has no valid definition", kind->name);
        cJSON_Delete(definition);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_has_its_rows_name_a_definition_and_one_way_to_run),
    };
    return cmocka_run_group_tests_name("tool kinds", tests, NULL, NULL);
}
