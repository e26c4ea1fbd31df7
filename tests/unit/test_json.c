#include <math.h>

#include "base/text.h"
#include "tests/unit/strict_json.h"
#include "tests/unit/unit.h"

#define REPLACEMENT "\xef\xbf\xbd"

/* Returns NULL if the text does not parse. */
static char *reprinted(const char *text)
{
    cJSON *value = json_parse_text(text);
    char *printed = value ? json_text(value) : NULL;
    cJSON_Delete(value);
    return printed;
}

TEST(a_nul_survives_parsing_and_printing)
{
    cJSON *object = json_of("{'s':'a\\u0000b','k\\u0000':1,'plain':'\\\\u0000'}");
    const char *string = json_string(object, "s", "");
    struct buf bytes = {0};
    assert_true(json_has_nul(string));
    assert_false(json_has_nul(json_string(object, "plain", "")));
    assert_null(json_get(object, "k"));
    json_bytes(&bytes, string);
    assert_int_equal(bytes.size, 3);
    assert_memory_equal(bytes.data, "a\0b", 3);
    assert_json(object, "{'s':'a\\u0000b','k\\u0000':1,'plain':'\\\\u0000'}");
    buf_release(&bytes);
    cJSON_Delete(object);
}

TEST(lone_surrogates_and_bad_bytes_are_replaced)
{
    assert_owned(reprinted("\"\\ud83d\\ude00\""), "\"\xf0\x9f\x98\x80\"");
    assert_owned(reprinted("\"\\ud83dx\""), "\"" REPLACEMENT "x\"");
    assert_owned(reprinted("\"\\ude00\\ud83d\""), "\"" REPLACEMENT REPLACEMENT "\"");
    assert_owned(reprinted("\"\\ud83d\\u0041\""), "\"" REPLACEMENT "A\"");
    assert_owned(reprinted("\"\\uD83D\\uD83D\\uDE00\""), "\"" REPLACEMENT "\xf0\x9f\x98\x80\"");
    assert_owned(reprinted("\"x\xffy\""), "\"x" REPLACEMENT "y\"");
    /* In outside input, these bytes must not be mistaken for an encoded NUL. */
    assert_owned(reprinted("\"\xc0\x80\""), "\"" REPLACEMENT REPLACEMENT "\"");
}

TEST(only_exactly_one_value_parses)
{
    static const char *const refused[] = {"",         " ",         "{} x",     "{}{}",
                                          "1 2",      "[1,]",      "{\"a\":}", "{\"a\":1,}",
                                          "[",        "\"open",    "\"a\nb\"", "\"a\tb\"",
                                          "\"\\x\"",  "\"\\u12\"", "\"\\",     "\xef\xbb\xbf{}",
                                          "[\f1]",    "01",        "-01",      "1.",
                                          "1.e3",     "-.5",       ".5",       "+1",
                                          "-",        "1e",        "0x10",     "nul",
                                          "NaN",      "truex",     "// c\n1",  "{'a':1}",
                                          "[-.5e1,2]"};
    static const char *const taken[] = {" {} \r\n", "0",    "-0",      "-0.5",          "1e05",
                                        "1.0E+01",  "null", "[[],{}]", "\"\\/\\u00e9\""};
    for (size_t i = 0; i < COUNT(refused); i++) {
        check(!json_parse_text(refused[i]), "%s parses", refused[i]);
        check(!is_strict_json(refused[i], strlen(refused[i])), "%s is JSON", refused[i]);
    }
    for (size_t i = 0; i < COUNT(taken); i++) {
        cJSON *value = json_parse_text(taken[i]);
        check(value && is_strict_json(taken[i], strlen(taken[i])), "%s is refused", taken[i]);
        cJSON_Delete(value);
    }
    assert_null(json_parse("{}\0x", 4));
    assert_null(json_parse("[1]", 2));
}

TEST(deep_nesting_is_refused)
{
    static char text[200001];
    memset(text, '[', 100000);
    memset(text + 100000, ']', 100000);
    assert_null(json_parse_text(text));
}

TEST(keys_keep_their_case_and_null_is_absent)
{
    cJSON *object = json_of("{'Path':'upper','none':null,'n':'7'}");
    assert_null(json_get(object, "path"));
    assert_null(json_get(object, "none"));
    assert_text(json_string(object, "none", "fallback"), "fallback");
    assert_int_equal(json_count(object, "n", -1), -1);
    assert_true(json_bool(object, "n", true));
    json_set_string(object, "path", "lower");
    json_set_number(object, "none", 1);
    json_set_string(object, "n", NULL);
    assert_json(object, "{'Path':'upper','none':1,'n':null,'path':'lower'}");
    cJSON_Delete(object);
}

TEST(the_plain_prefix_ends_at_any_special_byte_in_any_place)
{
    char text[20];
    for (size_t at = 0; at < sizeof text; at++) {
        for (int byte = 0; byte < 256; byte++) {
            bool is_plain = byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
            memset(text, 'a', sizeof text);
            text[at] = (char)byte;
            assert_int_equal(json_plain_size(text, sizeof text), is_plain ? sizeof text : at);
        }
    }
}

TEST(numbers_are_printed_as_printf_would)
{
    static const double numbers[] = {0, -0.0, 7, 10, -10, 0.5, 1e14, 999999999999999, 12345.678};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        cJSON *number = cJSON_CreateNumber(numbers[i]);
        char *text = json_text(number), *expected = xformat("%.15g", numbers[i]);
        assert_string_equal(text, expected);
        cJSON_Delete(number);
        free(text);
        free(expected);
    }
}

TEST(counts_stay_in_range)
{
    cJSON *object = json_of("{'low':-5,'high':1e999,'part':2.9,'big':5000000000}");
    assert_int_equal(json_count(object, "low", 1), 0);
    assert_int_equal(json_count(object, "high", 1), 1LL << 53);
    assert_int_equal(json_count(object, "part", 1), 2);
    assert_int_equal(json_count(object, "big", 1), 5000000000);
    cJSON_Delete(object);
}

TEST(printing_always_produces_valid_json)
{
    struct buf out = {0};
    json_quote(&out, "\"\\\n\r\t\001\x7f\xc3\xa9\xff");
    assert_buf(&out, "\"\\\"\\\\\\n\\r\\t\\u0001\x7f\xc3\xa9" REPLACEMENT "\"");
    assert_owned(reprinted("[0.1, 3.0, 9007199254740991, 1e999]"), "[0.1,3,9007199254740991,null]");
    cJSON *object = json_of("{'a':[1,{}],'b':[]}");
    json_set_number(object, "c", NAN);
    json_print_pretty(&out, object);
    assert_buf(&out, "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": [],\n  \"c\": null\n}\n");
    cJSON_Delete(object);
}

TEST(a_path_may_be_any_bytes_but_nul)
{
    cJSON *object = cJSON_CreateObject();
    json_set_path(object, "x\xff");
    assert_json(object, "{'path_hex':'78ff'}");
    assert_owned(json_path(object), "x\xff");
    cJSON_Delete(object);
    static const char *const refused[] = {"{}",
                                          "{'path':''}",
                                          "{'path':'a\\u0000b'}",
                                          "{'path_hex':'610062'}",
                                          "{'path_hex':'616'}",
                                          "{'path_hex':'61zz'}"};
    for (size_t i = 0; i < COUNT(refused); i++) {
        object = json_of(refused[i]);
        assert_owned(json_path(object), NULL);
        cJSON_Delete(object);
    }
}

TEST(loose_syntax_accepts_what_people_write)
{
    static const char text[] = "\xef\xbb\xbf// top\r\n{\"url\": \"http://x/*y*/\", /* a\n\"b\" */\n"
                               "\"list\": [1, \",]\", // last\n],\n} // end";
    struct error err;
    cJSON *value = json_parse_loose(text, strlen(text), 1, &err);
    check(value, "%s", err.cause);
    assert_json(value, "{'url':'http://x/*y*/','list':[1,',]']}");
    cJSON_Delete(value);
}

TEST(loose_errors_name_their_line)
{
    static const char *const rows[][2] = {
        {"{\n\"a\": 1\n\"b\": 2\n}", "line 12: not valid JSON at `\"b\": 2"},
        {"/* one\ntwo */ {\n\"a\": x}", "line 12: not valid JSON at `x}`"},
        {"{\n\"a\": \"open\n}", "line 11: a string that is not closed"},
        {"{\n\n\"a\": \"C:\\dir\"}", "line 12: a backslash"},
        {"{\n\"a\": \"one\\\ntwo\"}", "line 11: a backslash"},
        {"{\n\xe2\x80\x9cx\xe2\x80\x9d: 1}", "line 11: a character that is not allowed in JSON"},
        {"{\n\"a\": \"\xe9\"}", "line 11: bytes that are not UTF-8"},
        {"{\n\"a\": 007}", "line 11: a number that starts with 0"},
        {"{}\n/* open", "line 11: a comment that is not closed"},
        {"{}\n\nrest", "line 12: not valid JSON at `rest`"},
        {"{\n\"a\": [1,\n", "line 11: the JSON ends too soon"},
        {"", "line 10: there is no JSON"},
        {"{\n\001}", "line 11: a character"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct error err;
        assert_null(json_parse_loose(rows[i][0], strlen(rows[i][0]), 10, &err));
        assert_int_equal(err.kind, ERR_USAGE);
        assert_has(err.cause, rows[i][1]);
    }
}

TEST(utf16_with_a_mark_becomes_utf8)
{
    struct buf text = {0};
    buf_add(&text, "\xff\xfe\"\0\xe9\0\"\0", 8);
    text_from_saved(&text);
    assert_buf(&text, "\"\xc3\xa9\"");
    buf_add(&text, "\xfe\xff\0[\0]", 6);
    text_from_saved(&text);
    text_from_saved(&text);
    assert_buf(&text, "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nul_survives_parsing_and_printing),
        cmocka_unit_test(lone_surrogates_and_bad_bytes_are_replaced),
        cmocka_unit_test(only_exactly_one_value_parses),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(keys_keep_their_case_and_null_is_absent),
        cmocka_unit_test(the_plain_prefix_ends_at_any_special_byte_in_any_place),
        cmocka_unit_test(numbers_are_printed_as_printf_would),
        cmocka_unit_test(counts_stay_in_range),
        cmocka_unit_test(printing_always_produces_valid_json),
        cmocka_unit_test(a_path_may_be_any_bytes_but_nul),
        cmocka_unit_test(loose_syntax_accepts_what_people_write),
        cmocka_unit_test(loose_errors_name_their_line),
        cmocka_unit_test(utf16_with_a_mark_becomes_utf8),
    };
    return cmocka_run_group_tests_name("json", tests, NULL, NULL);
}
