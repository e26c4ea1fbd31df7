/* Tests the parsing of git URLs. */
#include "overlay/git/repository.h"
#include "tests/unit/unit.h"

static void relative_urls_resolve_as_in_git(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"https://h/a/b.git", "../c.git", "https://h/a/c.git"},
        {"https://u:p@h:8/a/b/", "../../x/c", "https://u:p@h:8/x/c"},
        {"https://h/a/b", "./c", "https://h/a/b/c"},
        {"https://h/a/b", "./../c", "https://h/a/c"},
        {"git@h:a/b.git", "../c.git", "git@h:a/c.git"},
        {"git@h:a/b.git", "../../x/c.git", "git@h:x/c.git"},
        {"git@h:/a", "../c", "git@h:/c"},
        {"/srv/a", "../c", "/srv/c"},
        {"file:///srv/a", "../c", "file:///srv/c"},
        {"https://h/a", "../../other/c", NULL},
        {"git@h:a", "../../c", NULL}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *url = repository_relative_url(cases[i][0], cases[i][1]);
        assert_string_equal(url ? url : "none", cases[i][2] ? cases[i][2] : "none");
        free(url);
    }
}

static void a_plain_url_has_an_unambiguous_host(void **state)
{
    (void)state;
    static const char *const plain[] = {"https://h/a", "http://u:p@h:80/a", "ssh://git@h:22/a",
                                        "git://h/a", "git@h:a/b"};
    static const char *const others[] = {"/a",
                                         "a/b",
                                         "file:///a",
                                         "ext::x",
                                         "ftp://h/a",
                                         "-h:a",
                                         "https://x#@h/",
                                         "https://x?@h/",
                                         "ssh://a@x@h",
                                         "https:///a",
                                         "https://x\\@h",
                                         "ssh://x%2f@h/",
                                         "ssh://h/a@[x]:b",
                                         "https://h/\n"};
    for (size_t i = 0; i < COUNT(plain); i++) {
        char *host = repository_host(plain[i]);
        assert_true(repository_is_plain_url(plain[i]));
        assert_string_equal(host, "h");
        free(host);
    }
    for (size_t i = 0; i < COUNT(others); i++)
        assert_false(repository_is_plain_url(others[i]));
}

static void another_port_is_another_host(void **state)
{
    (void)state;
    assert_true(repository_shares_host("http://u@h:80/b", "http://h:80/a"));
    assert_true(repository_shares_host("git@h:b", "https://h:8443/a"));
    assert_false(repository_shares_host("http://h:8/b", "http://h:80/a"));
    assert_false(repository_shares_host("http://h:80/b", "https://h/a"));
    assert_false(repository_shares_host("http://h/b", "https://host/a"));
    assert_false(repository_shares_host("/b", "/a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(relative_urls_resolve_as_in_git),
                                       cmocka_unit_test(a_plain_url_has_an_unambiguous_host),
                                       cmocka_unit_test(another_port_is_another_host)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
