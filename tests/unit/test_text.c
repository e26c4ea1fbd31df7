#include "base/text.h"
#include "tests/unit/unit.h"

#define EURO "\xe2\x82\xac"

static struct buf out;

TEST(utf8_has_no_overlong_forms_surrogates_or_partial_characters)
{
    static const char *const valid[] = {"\x7f",         "\xc2\x80",         "\xdf\xbf",
                                        "\xe0\xa0\x80", "\xed\x9f\xbf",     "\xee\x80\x80",
                                        "\xef\xbf\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
    static const char *const invalid[] = {"\x80",
                                          "\xc0\x80",
                                          "\xc1\xbf",
                                          "\xe0\x9f\xbf",
                                          "\xed\xa0\x80",
                                          "\xed\xbf\xbf",
                                          "\xf0\x8f\xbf\xbf",
                                          "\xf4\x90\x80\x80",
                                          "\xf5\x80\x80\x80",
                                          "\xe2\x82",
                                          "\xe2\x82z",
                                          "\xff"};
    for (size_t i = 0; i < COUNT(valid); i++)
        assert_int_equal(utf8_size(valid[i], strlen(valid[i])), strlen(valid[i]));
    for (size_t i = 0; i < COUNT(invalid); i++)
        check(!utf8_valid(invalid[i], strlen(invalid[i])), "row %zu counts as valid", i);
    assert_int_equal(utf8_size(EURO, 2), 0);
    assert_int_equal(utf8_floor("x" EURO "y", 3), 1);
    assert_int_equal(utf8_floor("x" EURO "y", 4), 4);
}

TEST(binary_means_a_nul_in_the_first_8000_bytes)
{
    static char bytes[8001];
    memset(bytes, 0xff, 8000);
    assert_false(text_is_binary(bytes, sizeof bytes));
    bytes[7999] = '\0';
    assert_true(text_is_binary(bytes, sizeof bytes));
    assert_false(text_is_binary(NULL, 0));
}

TEST(escaping_leaves_only_safe_text)
{
    static const char bytes[] = "x\0\t\n\r\033\x7f\xff" EURO "\xc2\x9b\xc2\xa0\xe2\x82";
    text_escape(&out, bytes, sizeof bytes - 1);
    assert_buf(&out, "x\\x00\t\n\\x0d\\x1b\\x7f\\xff" EURO "\\xc2\\x9b\xc2\xa0\\xe2\\x82");
}

TEST(folding_keeps_what_a_terminal_would_show)
{
    static const char *const rows[][2] = {
        {"\033[1;31mred\033[0m\n", "red\n"},
        {"first\n10%\r50%\rdone\nnext", "first\ndone\nnext"},
        {"one\r\ntwo\r\r\n", "one\ntwo\n"},
        {"last\r", "last"},
        {"\033]0;title\atext\033]8;;url\033\\link", "textlink"},
        {"\033(B\0337saved", "saved"},
        {"x" EURO "\by", "xy"},
        {"x\n\by", "x\n\\x08y"},
        {"cut\033[31", "cut\\x1b[31"},
        {"\033]0;never ended\nrest", "\\x1b]0;never ended\nrest"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        text_fold(&out, rows[i][0], strlen(rows[i][0]));
        assert_buf(&out, rows[i][1]);
    }
}

TEST(capping_counts_what_it_leaves_out)
{
    text_cap(&out, "0123456789", 10, 10);
    assert_buf(&out, "0123456789");
    text_cap(&out, "0123456789", 10, 4);
    assert_buf(&out, "01\n[... 6 bytes omitted ...]\n89");
    text_cap_parts(&out, &(struct buf){.data = "head", .size = 4}, 5000000000,
                   &(struct buf){.data = "tail", .size = 4}, 6);
    assert_buf(&out, "hea\n[... 5000000002 bytes omitted ...]\nail");
}

TEST(capping_never_splits_a_character)
{
    static const char text[] = EURO "x" EURO EURO "\xf0\x9f\x98\x80" EURO "yz" EURO EURO;
    for (size_t max = 0; max <= sizeof text; max++) {
        text_cap(&out, text, sizeof text - 1, max);
        check(utf8_valid(out.data, out.size), "a cap of %zu splits one", max);
        buf_release(&out);
    }
}

TEST(one_line_says_when_there_was_more)
{
    text_one_line(&out, "all\n\n", 10);
    assert_buf(&out, "all");
    text_one_line(&out, "\033one\ntwo", 10);
    assert_buf(&out, "\\x1bone ...");
    text_one_line(&out, "xy" EURO, 4);
    assert_buf(&out, "xy ...");
}

TEST(every_occurrence_of_a_secret_is_redacted)
{
    char text[] = "key sk-12, sk-12sk-12 sk-1";
    text_redact(text, NULL);
    text_redact(text, "key");
    text_redact(text, "sk-12");
    assert_string_equal(text, "key *****, ********** sk-1");
}

TEST(the_nearest_name_is_what_was_meant)
{
    assert_int_equal(text_distance("kitten", 6, "sitting", 7), 3);
    assert_int_equal(text_distance("modle", 5, "model", 5), 1);
    assert_int_equal(text_distance("Model", 5, "mODEL", 5), 0);
    assert_int_equal(text_distance("", 0, "abc", 3), 3);
    struct list names = {0};
    assert_null(text_nearest("any", &names));
    list_add_all(&names, "api", "model", "models", "key", "timeout_s", "time", NULL);
    assert_text(text_nearest("modle", &names), "model");
    assert_text(text_nearest("timeout", &names), "timeout_s");
    assert_text(text_nearest("api_key", &names), "key");
    list_release(&names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_has_no_overlong_forms_surrogates_or_partial_characters),
        cmocka_unit_test(binary_means_a_nul_in_the_first_8000_bytes),
        cmocka_unit_test(escaping_leaves_only_safe_text),
        cmocka_unit_test(folding_keeps_what_a_terminal_would_show),
        cmocka_unit_test(capping_counts_what_it_leaves_out),
        cmocka_unit_test(capping_never_splits_a_character),
        cmocka_unit_test(one_line_says_when_there_was_more),
        cmocka_unit_test(every_occurrence_of_a_secret_is_redacted),
        cmocka_unit_test(the_nearest_name_is_what_was_meant),
    };
    return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
