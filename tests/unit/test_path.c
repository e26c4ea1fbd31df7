#include "base/limits.h"
#include "base/path.h"
#include "tests/unit/unit.h"

TEST(paths_are_joined_and_split)
{
    assert_owned(path_join("a", "b"), "a/b");
    assert_owned(path_join("/", "b"), "/b");
    assert_owned(path_join("", "b"), "b");
    assert_owned(path_join("a", "/b"), "/b");
    assert_owned(path_join("a", ""), "a");
    assert_owned(path_parent("a/b/c"), "a/b");
    assert_owned(path_parent("a"), "");
    assert_owned(path_parent("/a"), "/");
    assert_text(path_name("a/b/c"), "c");
    assert_text(path_name("c"), "c");
}

TEST(inside_compares_whole_components)
{
    assert_text(path_inside("a/b/c", "a"), "b/c");
    assert_text(path_inside("a/b", "a/"), "b");
    assert_text(path_inside("a", "a"), "");
    assert_text(path_inside("a", ""), "a");
    assert_text(path_inside("/a", "/"), "a");
    assert_null(path_inside("ab/c", "a"));
    assert_null(path_inside("a", "a/b"));
}

TEST(absolute_paths_start_where_they_should)
{
    setenv("HOME", "/home/me", 1);
    assert_owned(path_absolute("/top", "./a//b/./"), "/top/a/b");
    assert_owned(path_absolute("/top", "/a"), "/a");
    assert_owned(path_absolute("/top", "~/a"), "/home/me/a");
    assert_owned(path_absolute("/top", "~a"), "/top/~a");
    assert_owned(path_absolute("/", "."), "/");
    /* The folder before ".." may be a link. */
    assert_owned(path_absolute("/top", "../a"), "/top/../a");
    setenv("XDG_STATE_HOME", "/state", 1);
    assert_owned(path_in_home("XDG_STATE_HOME", ".local/state", "reins"), "/state/reins");
    setenv("XDG_STATE_HOME", "relative", 1);
    assert_owned(path_in_home("XDG_STATE_HOME", ".local/state", "reins"),
                 "/home/me/.local/state/reins");
}

TEST(a_projects_paths_stay_inside_it_and_out_of_git)
{
    static const char *const rows[][2] = {
        {"a/b.c", NULL},
        {"..a/b../...", NULL},
        {".gitignore", NULL},
        {".github/x.git/git", NULL},
        {"odd \n\\\xff", NULL},
        {"/a", "is absolute"},
        {"..", "has \"..\" in it"},
        {"a/../b", "has \"..\" in it"},
        {"", "has an empty part"},
        {"a/", "has an empty part"},
        {"a//b", "has an empty part"},
        {"./a", "has an empty part"},
        {".git", "lies in .git"},
        {"sub/.git/config", "lies in .git"},
        {".GiT/hooks/x", "lies in .git"},
        {".git. ./x", "lies in .git"},
        {"GIT~1/x", "lies in .git"},
        {".g\xe2\x80\x8cit\xef\xbb\xbf/x", "lies in .git"},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        check(streq(path_problem(rows[i][0]), rows[i][1]), "%s: %s", rows[i][0],
              or_null(path_problem(rows[i][0])));
}

TEST(lengths_are_limited_to_the_byte)
{
    char path[LIMIT_PATH + 2] = "";
    memset(path, 'x', 255);
    assert_null(path_problem(path));
    path[255] = 'x';
    assert_text(path_problem(path), "has a part longer than 255 bytes");
    for (size_t i = 0; i < LIMIT_PATH; i++)
        path[i] = i % 100 == 50 ? '/' : 'x';
    assert_null(path_problem(path));
    path[LIMIT_PATH] = 'x';
    assert_text(path_problem(path), "is longer than 4,000 bytes");
}

TEST(quoting_matches_git)
{
    struct buf out = {0};
    path_quote(&out, "a/", "two words");
    assert_buf(&out, "a/two words");
    path_quote(&out, "b/", "\t\n\"\\\033\xc3\xa9");
    assert_buf(&out, "\"b/\\t\\n\\\"\\\\\\033\\303\\251\"");
}

TEST(a_tidy_path_has_no_dots_but_leading_ones)
{
    static const char *const cases[][2] = {
        {"/a//b/./c/", "/a/b/c"},    {"/a/../..", "/"},     {"/../a", "/a"}, {"a/..", ""},
        {"../a/../../b", "../../b"}, {"/a/b/../c", "/a/c"}, {"", ""}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *tidy = path_tidy(cases[i][0]);
        assert_string_equal(tidy, cases[i][1]);
        free(tidy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tidy_path_has_no_dots_but_leading_ones),
        cmocka_unit_test(paths_are_joined_and_split),
        cmocka_unit_test(inside_compares_whole_components),
        cmocka_unit_test(absolute_paths_start_where_they_should),
        cmocka_unit_test(a_projects_paths_stay_inside_it_and_out_of_git),
        cmocka_unit_test(lengths_are_limited_to_the_byte),
        cmocka_unit_test(quoting_matches_git),
    };
    return cmocka_run_group_tests_name("path", tests, NULL, NULL);
}
