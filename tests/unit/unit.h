/* What every unit test includes. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/json.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* cmocka jumps out of a failed test; the abort tells the analyser so. */
#define check(condition, ...)                                                                      \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            print_error(__VA_ARGS__);                                                              \
            print_error("\n");                                                                     \
            fail();                                                                                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* For a call that fills a struct error named `err`. */
#define assert_ok(call) check((call) == 0, "%s: %s", #call, err.cause)
#define assert_has(text, part) check(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

/* Either may be NULL. */
#define assert_text(actual, expected) assert_owned(xstrdup(actual), expected)
/* The same, and frees `actual`. */
#define assert_owned(actual, expected)                                                             \
    do {                                                                                           \
        char *got = (actual);                                                                      \
        const char *wanted = (expected);                                                           \
        check(streq(got, wanted), "got    %s\nwanted %s", or_null(got), or_null(wanted));          \
        free(got);                                                                                 \
    } while (0)
/* Empties the buffer too. */
#define assert_buf(buf, expected) assert_owned(buf_detach(buf), expected)

static inline const char *or_null(const char *text)
{
    return text ? text : "(null)";
}

/* JSON in a test is written with ' for ". */
static inline char *requoted(const char *text)
{
    char *copy = xmemdup(text, strlen(text));
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

static inline cJSON *json_of(const char *text)
{
    char *proper = requoted(text);
    cJSON *value = json_parse_text(proper);
    check(value, "not JSON: %s", proper);
    free(proper);
    return value;
}

#define assert_json(actual, expected)                                                              \
    do {                                                                                           \
        char *proper = requoted(expected);                                                         \
        assert_owned(json_text(actual), proper);                                                   \
        free(proper);                                                                              \
    } while (0)

static inline char *scratch_make(void)
{
    const char *top = getenv("TMPDIR");
    char *folder = xformat("%s/reins-unit-XXXXXX", top ? top : "/tmp");
    check(mkdtemp(folder), "cannot make %s", folder);
    return folder;
}

static inline void scratch_remove(char *folder)
{
    assert_int_equal(folder_remove_at(AT_FDCWD, folder), 0);
    free(folder);
}
