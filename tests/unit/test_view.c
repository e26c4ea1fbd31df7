/* Tests views, path resolution, merges and protected paths. */
#include "overlay/memory_blobs.h"
#include "overlay/merge.h"
#include "overlay/protected_paths.h"
#include "tests/unit/trees.h"
#include "tests/unit/unit.h"

static struct memory_blobs pool;
static struct blobs *const blobs = &pool.blobs;
static struct view view;
static struct error err;

static int set_up(void **state)
{
    (void)state;
    memory_blobs_init(&pool);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    view_release(&view);
    memory_blobs_release(&pool);
    return 0;
}

static void apply(struct view *to, const char *delta)
{
    struct tree *tree = tree_of(blobs, delta);
    view_apply(to, tree);
    tree_drop(tree);
}

TEST(changes_override_the_base)
{
    view.base = tree_of(blobs, "a=1|d.c=2|d/x=3|d/y=4|d0=5");
    struct view before = view_copy(&view);
    apply(&view, "a*=1|d/x|d/z=6|never-there");
    assert_owned(describe_tree(blobs, view.changes), "a*=1|d/x|d/z=6");
    assert_owned(describe_view(blobs, &view, ""), "a*=1|d.c=2|d/y=4|d/z=6|d0=5");
    assert_owned(describe_view(blobs, &view, "d"), "d/y=4|d/z=6");
    assert_owned(describe_view(blobs, &before, "d"), "d/x=3|d/y=4");
    assert_null(view_find(&view, "d/x"));
    assert_true(view_has_folder(&view, "d"));
    apply(&view, "d/y|d/z");
    assert_false(view_has_folder(&view, "d"));
    view_release(&before);
}

TEST(a_change_that_is_undone_is_no_change)
{
    view.base = tree_of(blobs, "a=1|b=2");
    apply(&view, "a=changed|b|c=3");
    apply(&view, "a=1|b=2|c");
    assert_null(view.changes);
}

TEST(a_new_file_displaces_what_is_in_its_way)
{
    view.base = tree_of(blobs, "d/x=1|d/e/y=2|dd=3|f=4|l@=d");
    apply(&view, "d=file|f/g/h=5|l/x=6");
    assert_owned(describe_tree(blobs, view.changes), "d=file|d/e/y|d/x|f|f/g/h=5|l|l/x=6");
    apply(&view, "n@=..|n/through=7");
    assert_owned(describe_view(blobs, &view, ""), "d=file|dd=3|f/g/h=5|l/x=6|n@=..");
}

TEST(a_difference_turns_one_view_into_the_other)
{
    static const char *const deltas[] = {"",          "a=2",        "a",       "a/b=1",
                                         "d=1|new=1", "d/x*=1|d/y", "d/x/z@=a"};
    view.base = tree_of(blobs, "a=1|d/x=1|d/y=1");
    for (size_t i = 0; i < COUNT(deltas) * COUNT(deltas); i++) {
        struct view from = view_copy(&view), to = view_copy(&view);
        apply(&from, deltas[i / COUNT(deltas)]);
        apply(&to, deltas[i % COUNT(deltas)]);
        struct tree *difference = view_difference(&from, &to);
        for (size_t e = 0; e < tree_count(difference); e++)
            assert_false(
                entry_same(tree_at(difference, e), view_find(&from, tree_at(difference, e)->path)));
        view_apply(&from, difference);
        char *goal = describe_tree(blobs, to.changes);
        assert_owned(describe_tree(blobs, from.changes), goal);
        free(goal);
        tree_drop(difference);
        view_release(&from);
        view_release(&to);
    }
}

TEST(paths_resolve_inside_the_workspace_only)
{
    static const char *const inside[][2] = {{"src/a.c", "src/a.c"},
                                            {"./src//new/../a.c", "src/a.c"},
                                            {"/work/src/", "src"},
                                            {"/work", ""},
                                            {".", ""},
                                            {"/work/copy/src", "src"},
                                            {"to-file", "src/a.c"},
                                            {"to-folder/b.c", "src/deep/b.c"},
                                            {"to-folder/..", "src"},
                                            {"src/up/to-file", "src/a.c"},
                                            {"absolute", "src/a.c"},
                                            {"dangling", "not/yet"}};
    static const char *const refused[][2] = {{"..", "is outside"},
                                             {"src/../../x", "is outside"},
                                             {"/work/../x", "is outside"},
                                             {"/workshop/x", "is outside"},
                                             {"out/x", "is a link that leads outside"},
                                             {"src/up/..", "is a link that leads outside"},
                                             {"elsewhere", "is a link that leads outside"},
                                             {"loop", "is a loop of links"}};
    struct list roots = {0};
    list_add_all(&roots, "/work", "/work/copy", NULL);
    view.base = tree_of(blobs, "src/a.c=1|src/up@=..|to-file@=src/a.c|to-folder@=src/deep|out@=..|"
                               "absolute@=/work/src/a.c|elsewhere@=/srv/x|loop@=loop|"
                               "dangling@=not/yet");
    for (size_t i = 0; i < COUNT(inside); i++)
        assert_owned(view_resolve(&view, blobs, &roots, inside[i][0], &err), inside[i][1]);
    for (size_t i = 0; i < COUNT(refused); i++) {
        assert_owned(view_resolve(&view, blobs, &roots, refused[i][0], &err), NULL);
        assert_int_equal(err.kind, ERR_USAGE);
        assert_has(err.cause, refused[i][1]);
    }
    list_release(&roots);
}

static char *merged(const char *const texts[3])
{
    struct tree *trees[3];
    struct entry result;
    struct buf out = {0};
    for (size_t i = 0; i < COUNT(trees); i++)
        trees[i] = tree_of(blobs, texts[i]);
    int outcome = merge_entry(blobs, tree_find(trees[0], "f"), tree_find(trees[1], "f"),
                              tree_find(trees[2], "f"), &result, &err);
    check(outcome >= 0, "%s", err.cause);
    result.path = "f";
    if (outcome == 0)
        describe_entry(&out, blobs, &result);
    for (size_t i = 0; i < COUNT(trees); i++)
        tree_drop(trees[i]);
    return outcome ? NULL : buf_detach(&out);
}

TEST(a_merge_keeps_the_work_of_both_sides_or_conflicts)
{
    /* The ancestor, two sides and the result; NULL is a conflict. */
    static const char *const rows[][4] = {
        {"f=1", "f=1", "f=2", "f=2"},
        {"f=1", "f=2", "f=2", "f=2"},
        {"f=1", "f=1", "f", "f"},
        {"f=1", "", "f", "f"},
        {"", "", "f=new", "f=new"},
        {"", "f=new", "f=new", "f=new"},
        {"f=1", "f*=1", "f=22", "f*=22"},
        {"f*=1", "f=2", "f*=2", "f=2"},
        {"f=1", "f=1", "f@=1", "f@=1"},
        {"f=a\nb\nc\nd\n", "f*=AA\nb\nc\nd\n", "f=a\nb\nc\nD", "f*=AA\nb\nc\nD"},
        {"f=a\r\nb\r\nc\r\n", "f=b\r\nc\r\n", "f=a\r\nb\r\nC\r\n", "f=b\r\nC\r\n"},
        {"f=a\n", "f=b\n", "f=c\n", NULL},
        {"f=1", "f=2", "f", NULL},
        {"", "f=one", "f=other", NULL},
        {"f@=a", "f@=b", "f@=c", NULL},
        {"f=1", "f@=1", "f=2", NULL},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        assert_owned(merged(rows[i]), rows[i][3]);
        assert_owned(merged((const char *[]){rows[i][0], rows[i][2], rows[i][1]}), rows[i][3]);
    }
}

TEST(binary_files_are_not_merged_by_lines)
{
    static const char texts[3][10] = {"a\n\0\nc\nd\n", "A\n\0\nc\nd\n", "a\n\0\nc\nD\n"};
    struct entry sides[3], result;
    for (size_t i = 0; i < COUNT(sides); i++) {
        sides[i] = (struct entry){.mode = MODE_FILE, .size = 8};
        assert_ok(blobs_put_one(blobs, &(struct buf){.data = (char *)texts[i], .size = 8},
                                &sides[i].hash, &err));
    }
    assert_int_equal(merge_entry(blobs, &sides[0], &sides[1], &sides[2], &result, &err), 1);
}

TEST(a_conflict_leaves_the_view_as_it_was)
{
    struct overlay overlay = {.before = tree_of(blobs, "a=1|b=1"),
                              .after = tree_of(blobs, "a=2|b=2|file/below=2")};
    view.base = tree_of(blobs, "a=1|b=other|file=1");
    assert_int_equal(merge_into_view(&view, &overlay, blobs, &err), -1);
    assert_int_equal(err.kind, ERR_CONFLICT);
    assert_text(err.cause, "conflict in b, file/below");
    assert_null(view.changes);
    apply(&view, "b=1|file");
    assert_ok(merge_into_view(&view, &overlay, blobs, &err));
    assert_owned(describe_view(blobs, &view, ""), "a=2|b=2|file/below=2");
    overlay_release(&overlay);
}

TEST(protected_paths_cannot_be_changed_indirectly)
{
    /* The changes, what is kept, and what is refused. */
    static const char *const rows[][3] = {
        {"a=2|tests/t=2", "a=2", "tests/t=2"},
        {"tests/t|tests/new=1|.env=1", "", ".env=1|tests/new=1|tests/t"},
        {"tests/t*=1", "", "tests/t*=1"},
        {"tests/t=1|tests/never-there", "", ""},
        {"tests@=elsewhere", "", "tests@=elsewhere|tests/t"},
        {"lock/below=1", "", "lock|lock/below=1"},
        {"d=file", "d/free", "d=file|d/lock"},
        {"a/below=1|d/free", "a|a/below=1|d/free", ""},
    };
    view.base = tree_of(blobs, "a=1|lock=1|tests/t=1|d/free=1|d/lock=1");
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct tree *changes = tree_of(blobs, rows[i][0]);
        struct protected_split split =
            protected_paths_split(&view, changes, "tests/\nlock\n!lock/\n", ".env\n");
        assert_owned(describe_tree(blobs, split.kept), rows[i][1]);
        assert_owned(describe_tree(blobs, split.refused), rows[i][2]);
        protected_split_release(&split);
        tree_drop(changes);
    }
}

TEST(with_no_rules_every_effective_change_is_kept)
{
    view.base = tree_of(blobs, "a=1|b=1");
    struct tree *changes = tree_of(blobs, "a=1|b/c=2");
    struct protected_split split = protected_paths_split(&view, changes, "", "");
    assert_owned(describe_tree(blobs, split.kept), "b|b/c=2");
    assert_null(split.refused);
    protected_split_release(&split);
    tree_drop(changes);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(changes_override_the_base),
        CASE(a_change_that_is_undone_is_no_change),
        CASE(a_new_file_displaces_what_is_in_its_way),
        CASE(a_difference_turns_one_view_into_the_other),
        CASE(paths_resolve_inside_the_workspace_only),
        CASE(a_merge_keeps_the_work_of_both_sides_or_conflicts),
        CASE(binary_files_are_not_merged_by_lines),
        CASE(a_conflict_leaves_the_view_as_it_was),
        CASE(protected_paths_cannot_be_changed_indirectly),
        CASE(with_no_rules_every_effective_change_is_kept),
    };
    return cmocka_run_group_tests_name("view", tests, NULL, NULL);
}
