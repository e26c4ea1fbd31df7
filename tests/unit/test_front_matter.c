#include "base/front_matter.h"
#include "tests/unit/unit.h"

static char *description_in(const char *yaml)
{
    char *text = xformat("---\n%s\n---\nBody.", yaml);
    char *description = front_matter_field(text, "description");
    free(text);
    return description;
}

/* Returns the items with "|" after each. */
static char *paths_in(const char *yaml)
{
    char *text = xformat("---\n%s\n---\nBody.", yaml);
    struct list items = {0};
    struct buf joined = {0};
    front_matter_list(text, "paths", &items);
    for (size_t i = 0; i < items.count; i++)
        buf_printf(&joined, "%s|", items.items[i]);
    list_release(&items);
    free(text);
    return buf_detach(&joined);
}

TEST(valid_yaml_is_read_as_yaml)
{
    assert_owned(description_in("description: One\n  two. # why"), "One two.");
    assert_owned(description_in("description: |-\n  One\n\n  # two\nname: x"), "One # two");
    assert_owned(description_in("description: 'It''s'"), "It's");
    assert_owned(description_in("description: \"caf\\u00e9\\0\\\n  s\""), "caf\xc3\xa9 s");
    assert_owned(description_in("description: \"One\ntwo\""), "One two");
    assert_owned(description_in("summary: &s Shared.\ndescription: *s"), "Shared.");
    assert_owned(description_in("{name: x, description: Flow.}"), "Flow.");
    assert_owned(description_in("description: First.\nDescription: Last."), "Last.");
    assert_owned(description_in("metadata:\n  description: Nested."), NULL);
    assert_owned(description_in("description: null"), NULL);
    assert_owned(description_in("description:"), NULL);
    assert_owned(description_in(""), NULL);
}

TEST(invalid_yaml_is_read_as_its_author_meant)
{
    assert_owned(description_in("description: Use when: asked\n  nicely"),
                 "Use when: asked nicely");
    assert_owned(description_in("description: [TODO: write this]"), "[TODO: write this]");
    assert_owned(description_in("description: \"Say \"hi\" first\""), "Say \"hi\" first");
    assert_owned(description_in("description: `make` it"), "`make` it");
    assert_owned(description_in("description: >-\n\tTabbed."), "Tabbed.");
    assert_owned(description_in("description:Tight"), "Tight");
    assert_owned(description_in("hint: [a] [b]\ndescription: 'It''s fine'"), "It's fine");
}

TEST(fences_may_have_a_bom_and_crlf)
{
    const char *text = "\xef\xbb\xbf---\r\nname: a\r\ndescription: b: c\r\n--- \r\nBody.";
    assert_owned(front_matter_field(text, "name"), "a");
    assert_owned(front_matter_field(text, "description"), "b: c");
    assert_text(front_matter_body(text), "Body.");
    assert_owned(front_matter_field("---\nname: never closed\n", "name"), NULL);
    assert_text(front_matter_body("Text.\n---\na: b\n---\n"), "Text.\n---\na: b\n---\n");
}

TEST(lists_may_have_unquoted_globs)
{
    assert_owned(paths_in("paths:\n- \"*.c\"\n- src/*.{a,b} # why\nname: x"), "*.c|src/*.{a,b}|");
    assert_owned(paths_in("paths: ['a', b]"), "a|b|");
    assert_owned(paths_in("paths: a, b"), "a|b|");
    assert_owned(paths_in("paths: *.c, {a,b}/*.h"), "*.c|{a,b}/*.h|");
    assert_owned(paths_in("paths:\n  - *.c\n  # why\n  - \"b\""), "*.c|b|");
    assert_owned(paths_in("paths: [\n  *.c,\n  \"*.h\",\n]"), "*.c|*.h|");
    assert_owned(paths_in("paths:\n  - src\n  - !src/old"), "src|!src/old|");
    assert_owned(paths_in("paths: {a,b}"), "{a,b}|");
    assert_owned(paths_in("paths: []"), "");
}

/* The alias resolves only if the whole front matter is within the limits. */
static char *alias_after(const char *open, const char *close, size_t times)
{
    struct buf yaml = {0};
    buf_puts(&yaml, "a: &a resolved\nb: [");
    for (size_t i = 0; i < 2 * times; i++)
        buf_puts(&yaml, i < times ? open : close);
    buf_puts(&yaml, "]\ndescription: *a");
    char *description = description_in(yaml.data);
    buf_release(&yaml);
    return description;
}

TEST(depth_aliases_and_size_are_bounded)
{
    assert_owned(alias_after("[", "]", 20), "resolved");
    assert_owned(alias_after("[", "]", 30000), "*a");
    assert_owned(alias_after("*a,", "", 50), "resolved");
    assert_owned(alias_after("*a,", "", 100), "*a");
    assert_owned(alias_after("x,", "", 30000), "resolved");
    assert_owned(alias_after("x,", "", 40000), "*a");
    assert_owned(paths_in("paths: &p [*p]"), "&p [*p]|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_yaml_is_read_as_yaml),
        cmocka_unit_test(invalid_yaml_is_read_as_its_author_meant),
        cmocka_unit_test(fences_may_have_a_bom_and_crlf),
        cmocka_unit_test(lists_may_have_unquoted_globs),
        cmocka_unit_test(depth_aliases_and_size_are_bounded),
    };
    return cmocka_run_group_tests_name("front_matter", tests, NULL, NULL);
}
