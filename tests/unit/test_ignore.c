/* Compares our ignore rules with git's own results. */
#include "base/ignore.h"
#include "base/path.h"
#include "base/spawner.h"
#include "base/wildcard.h"
#include "tests/unit/unit.h"

/* Every set of rules is tried on every one of these files. */
static const char files[] =
    "a|a.o|keep.o|A.O|ab|abc|b1|bx|.hidden|#note|!bang|star*|q?|[x]|[x|x|]|-|sp |sp|two words| "
    "lead|"
    "back\\|caf\xc3\xa9|build/out|build/keep.o|build/deep/out|src/a|src/a.o|src/keep.o|src/build|"
    "src/lib/a|src/lib/a.o|src/lib/build/out|src/lib/deep/x/a|src/src/a|srcs/a|doc/build/a|"
    "doc/x/y/z.md|doc/z.md";

static const struct rules {
    const char *top, *in_src;
} table[] = {
    {"*.o", ""},
    {"*.o\n!keep.o", ""},
    {"!keep.o\n*.o", ""},
    {"build\n!build/keep.o", ""},
    {"build/*\n!build/keep.o", ""},
    {"*\n!*/\n!*.o", ""},
    {"/*\n!/src\n/src/*\n!/src/lib", ""},
    {"/a", ""},
    {"src/a", ""},
    {"/src/lib/", ""},
    {"build/", ""},
    {"/build/", ""},
    {"a/\nx/", ""},
    {"*/a", ""},
    {"src/*/a", ""},
    {"**/a", ""},
    {"**/lib/a", ""},
    {"**/build/", ""},
    {"src/**", ""},
    {"src/**\n!src/a", ""},
    {"src/**/", ""},
    {"a/**\nbuild/**", ""},
    {"src/**/a", ""},
    {"doc/**/*.md", ""},
    {"**/lib/**/x/**", ""},
    {"doc/**/**/z.md", ""},
    {"doc/***/z.md", ""},
    {"a**c\n**.md", ""},
    {"doc/**.md\nx", ""},
    {"/**\n!/a", ""},
    {"**/", ""},
    {"a?\n?", ""},
    {"caf?\n.*", ""},
    {"caf??", ""},
    {"b[0-9]\na[a-c]c", ""},
    {"b[!0-9]", ""},
    {"b[^x]", ""},
    {"b[[:digit:]]\n[[:upper:]].*", ""},
    {"[]-]", ""},
    {"[x]", ""},
    {"[]\n[!]\n[[:alpha:]\nab", ""},
    {"[[]x", ""},
    {"[\\]x]", ""},
    {"src/[^/]", ""},
    {"src[/]a\nab", ""},
    {"[x\nab", ""},
    {"\\[x]\nstar\\*\nq\\?", ""},
    {"#note\n\n!bang\nab", ""},
    {"\\#note\n\\!bang", ""},
    {"back\\\nab", ""},
    {"back\\\\", ""},
    {"back\\\\  ", ""},
    {"src\\/a", ""},
    {"sp  ", ""},
    {"sp\\ ", ""},
    {"sp\\   ", ""},
    {"build/ \n lead\ntwo words", ""},
    {"a\t\nab", ""},
    {"\xef\xbb\xbf*.o\r\nbuild/\r\n", ""},
    {"/\n!\n//\nsrc//a\n./a\nab", ""},
    {"", "a"},
    {"", "/a"},
    {"", "lib/a\nsrc"},
    {"", "*\n!lib/\n!*.o"},
    {"*.o", "!keep.o"},
    {"!keep.o", "*.o"},
    {"src/", "!a"},
    {"build", "!build"},
};

static struct error err;

static void write_file(const char *folder, const char *name, const char *text)
{
    char *path = path_join(folder, name), *parent = path_parent(path);
    assert_ok(folder_make(parent, 0700, &err));
    FILE *file = fopen(path, "w");
    check(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    free(parent);
    free(path);
}

/* Returns the script's output. The git settings of whoever runs the test are not used. */
static char *run_in(const char *folder, const char *script, const char *input)
{
    struct list argv = {0}, env = {0};
    struct spawn_io io = {.input = input, .timeout_s = 600};
    list_add_all(&argv, "sh", "-c", script, NULL);
    list_add(&env, "GIT_CONFIG_NOSYSTEM=1");
    list_take(&env, xformat("HOME=%s", folder));
    list_take(&env, xformat("PATH=%s", or_null(getenv("PATH"))));
    assert_ok(
        spawn_and_wait(&(struct spawn){.argv = &argv, .env = &env, .folder = folder}, &io, &err));
    char *output = buf_detach(&io.output);
    spawn_io_release(&io);
    list_release(&argv);
    list_release(&env);
    return output;
}

static char *ignored_by_us(const char *folder, const struct list *paths)
{
    static const char *const places[] = {"", "src"};
    struct ignore ignore = {0};
    struct buf out = {0};
    for (size_t i = 0; i < COUNT(places); i++) {
        char *path = path_join(folder, places[i]);
        int fd = open(path, O_RDONLY | O_DIRECTORY);
        ignore_add_folder(&ignore, fd, places[i]);
        close_fd(&fd);
        free(path);
    }
    for (size_t i = 0; i < paths->count; i++)
        if (ignore_covers(&ignore, paths->items[i]))
            buf_printf(&out, "%s|", paths->items[i]);
    ignore_release(&ignore);
    return buf_detach(&out);
}

TEST(rules_mean_what_they_mean_to_git)
{
    char *folder = scratch_make();
    struct list paths = {0};
    int differences = 0;
    assert_ok(spawner_start(&err));
    list_split(&paths, files, '|');
    for (size_t i = 0; i < paths.count; i++)
        write_file(folder, paths.items[i], "");
    free(run_in(folder, "git init -q --template= .", NULL));
    for (const struct rules *rules = table; rules < table + COUNT(table); rules++) {
        write_file(folder, ".gitignore", rules->top);
        write_file(folder, "src/.gitignore", rules->in_src);
        char *ours = ignored_by_us(folder, &paths);
        char *gits =
            run_in(folder, "tr '|' '\\0' | git check-ignore -z --stdin | tr '\\0' '|'", files);
        check(*gits, "git ignores nothing for \"%s\"", rules->top);
        if (!streq(ours, gits)) {
            print_error("rules:\n%s\nin src:\n%s\nours:  %s\ngit's: %s\n", rules->top,
                        rules->in_src, ours, gits);
            differences++;
        }
        free(ours);
        free(gits);
    }
    list_release(&paths);
    scratch_remove(folder);
    assert_int_equal(differences, 0);
}

TEST(a_walk_matches_one_path_and_drops_a_folders_rules)
{
    struct ignore ignore = {0};
    assert_false(ignore_covers(&ignore, "a"));
    ignore_add(&ignore, "", "build/\n");
    assert_true(ignore_matches(&ignore, "build", true));
    assert_false(ignore_matches(&ignore, "build", false));
    assert_false(ignore_matches(&ignore, "build/out", false));
    size_t count = ignore.count;
    ignore_add(&ignore, "src", "!build/\n*\n");
    assert_true(ignore_matches(&ignore, "src/a", false));
    assert_false(ignore_matches(&ignore, "src", true));
    ignore_truncate(&ignore, count);
    assert_false(ignore_matches(&ignore, "src/a", false));
    assert_true(ignore_matches(&ignore, "src/build", true));
    ignore_release(&ignore);
}

TEST(only_a_double_star_crosses_folders)
{
    static const struct {
        const char *pattern, *path;
        bool matches;
    } rows[] = {
        {"*.c", "a.c", true},        {"*.c", "src/a.c", false},     {"*.c", ".c", true},
        {"a?b", "a/b", false},       {"a[!x]b", "a/b", false},      {"**/*.c", "a.c", true},
        {"**/*.c", "x/y/a.c", true}, {"**/*.c", "x.c/a", false},    {"a/**", "a", false},
        {"a/**", "a/b/c", true},     {"a/**/b", "a/b", true},       {"a/**/b/c", "a/b/x/b/c", true},
        {"a/**/b", "a/xb", false},   {"a", "a/b", false},           {"a/b", "a", false},
        {"a", "A", false},           {"**/a/**/a", "x/a/y", false}, {"**/a/**/a", "x/a/y/a", true},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        check(wildcard_match(rows[i].pattern, rows[i].path) == rows[i].matches, "%s against %s",
              rows[i].pattern, rows[i].path);
}

static char *expanded(const char *pattern)
{
    struct list patterns = {0};
    struct buf out = {0};
    wildcard_expand(&patterns, pattern);
    list_join(&out, &patterns, 100);
    list_release(&patterns);
    return buf_detach(&out);
}

TEST(braces_expand_up_to_a_limit)
{
    assert_owned(expanded("*.{c,h}"), "*.c, *.h");
    assert_owned(expanded("{a,b}/{c,}d"), "a/cd, a/d, b/cd, b/d");
    assert_owned(expanded("{a,b"), "{a,b");
    assert_owned(expanded("{name}"), "{name}");
    assert_owned(expanded("{{name}}/*.{c,h}"), "{{name}}/*.c, {{name}}/*.h");
    struct list patterns = {0};
    wildcard_expand(&patterns, "{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}");
    assert_int_equal(patterns.count, 256);
    list_release(&patterns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_mean_what_they_mean_to_git),
        cmocka_unit_test(a_walk_matches_one_path_and_drops_a_folders_rules),
        cmocka_unit_test(only_a_double_star_crosses_folders),
        cmocka_unit_test(braces_expand_up_to_a_limit),
    };
    return cmocka_run_group_tests_name("ignore", tests, NULL, NULL);
}
