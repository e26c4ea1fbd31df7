/* Compares edited trees and views with plain arrays, over seeded random edits. */
#include <stdio.h>

#include "base/path.h"
#include "overlay/view.h"
#include "tests/unit/unit.h"

/* Enough for a B-tree of three levels. */
#define PATHS 3000
#define VERSIONS 6

static unsigned seed;

static size_t pick(size_t count)
{
    return (size_t)rand_r(&seed) % count;
}

struct name {
    char text[16];
};

static struct name name_of(size_t number)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "f%05u", (unsigned)number % 100000);
    return name;
}

/* A size of 0 adds a deletion. */
static void add_file(struct tree_builder *builder, const char *path, uint32_t size)
{
    struct entry entry = {.mode = size ? MODE_FILE : 0, .size = size};
    memcpy(entry.hash.bytes, &size, sizeof size);
    tree_add(builder, path, &entry);
}

/* A tree, and the size of each of its files by number. 0 means that there is no such file. */
struct version {
    struct tree *tree;
    uint32_t sizes[PATHS];
};

static void edit_at_random(struct version *version)
{
    static const size_t counts[] = {1, 1, 3, 40, 700, PATHS};
    struct tree_builder put = {0}, removed = {0};
    for (int is_removal = 0; is_removal < 2; is_removal++) {
        size_t count = pick(3) ? counts[pick(COUNT(counts))] : 0, first = pick(PATHS);
        bool is_range = pick(2);
        for (size_t i = 0; i < count; i++) {
            size_t number = is_range ? (first + i) % PATHS : pick(PATHS);
            version->sizes[number] = is_removal ? 0 : 1 + (uint32_t)pick(3);
            add_file(is_removal ? &removed : &put, name_of(number).text, version->sizes[number]);
        }
    }
    struct tree *to_put = tree_build(&put), *to_remove = tree_build(&removed);
    tree_set(&version->tree, tree_edit(version->tree, to_put, to_remove));
    tree_drop(to_put);
    tree_drop(to_remove);
}

static void assert_matches(const struct version *version)
{
    size_t count = 0, bytes = 0;
    for (size_t number = 0; number < PATHS; number++) {
        struct name name = name_of(number);
        const struct entry *found = tree_find(version->tree, name.text);
        assert_int_equal(tree_seek(version->tree, name.text), count);
        assert_int_equal(found ? found->size : 0, version->sizes[number]);
        if (found)
            assert_ptr_equal(found, tree_at(version->tree, count++));
        bytes += version->sizes[number];
    }
    assert_int_equal(tree_count(version->tree), count);
    assert_int_equal(version->tree ? version->tree->bytes : 0, bytes);
    assert_int_equal(version->tree != NULL, count != 0);
}

static void add_path(void *text, const char *path)
{
    buf_puts(text, path);
}

static void assert_compares(const struct version *a, const struct version *b)
{
    struct buf expected = {0}, found = {0};
    for (size_t number = 0; number < PATHS; number++)
        if (a->sizes[number] != b->sizes[number])
            buf_puts(&expected, name_of(number).text);
    tree_compare(a->tree, b->tree, add_path, &found);
    assert_text(buf_text(&found), buf_text(&expected));
    buf_release(&expected);
    buf_release(&found);
}

TEST(edits_match_an_array_and_leave_older_versions_alone)
{
    static struct version versions[VERSIONS];
    seed = 1;
    for (int step = 0; step < 300; step++) {
        struct version *from = &versions[pick(VERSIONS)], *to = &versions[pick(VERSIONS)];
        tree_set(&to->tree, tree_retain(from->tree));
        memmove(to->sizes, from->sizes, sizeof to->sizes);
        edit_at_random(to);
        assert_matches(to);
        assert_matches(from);
        assert_compares(from, to);
        assert_compares(to, &versions[pick(VERSIONS)]);
    }
    for (size_t i = 0; i < VERSIONS; i++)
        tree_drop(versions[i].tree);
}

static struct tree *numbered_files(size_t first, size_t count, uint32_t size)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < count; i++)
        add_file(&builder, name_of(first + i).text, size);
    return tree_build(&builder);
}

static void apply_and_drop(struct view *view, struct tree *delta)
{
    view_apply(view, delta);
    tree_drop(delta);
}

TEST(one_write_among_many_changes_copies_and_compares_few_entries)
{
    struct view before = {0};
    apply_and_drop(&before, numbered_files(0, 40000, 1));
    struct view after = view_copy(&before);
    apply_and_drop(&after, numbered_files(20000, 1, 2));
    size_t copied = 0;
    for (size_t i = 0; i < 40000; i++) {
        struct entry *entry = (struct entry *)tree_at(after.changes, i);
        /* A comparison that read a shared entry would crash on this path. */
        if (entry != tree_at(before.changes, i))
            copied++;
        else
            entry->path = NULL;
    }
    assert_in_range(copied, 1, 32);
    struct tree *difference = view_difference(&before, &after);
    assert_int_equal(tree_count(difference), 1);
    assert_non_null(tree_find(difference, "f20000"));
    tree_drop(difference);
    view_release(&before);
    view_release(&after);
}

TEST(files_added_one_at_a_time_keep_the_tree_shallow)
{
    struct view view = {0};
    for (size_t i = 0; i < 5000; i++)
        apply_and_drop(&view, numbered_files(i, 1, 1));
    size_t height = 0;
    for (const struct tree *node = view.changes; node && node->children; height++)
        node = node->children[node->child_count - 1].tree;
    assert_in_range(height, 2, 3);
    view_release(&view);
}

/* Paths of one to four names, so that files often take the place of folders and the reverse. */
#define NESTED (5 + 25 + 125 + 625)

static struct name nested_name(size_t number)
{
    struct name name = {""};
    for (size_t rest = number + 1, at = 0; rest; rest = (rest - 1) / 5) {
        if (at)
            name.text[at++] = '/';
        name.text[at++] = (char)('a' + (rest - 1) % 5);
    }
    return name;
}

static void write_to_array(uint32_t *sizes, size_t number, uint32_t size)
{
    struct name name = nested_name(number);
    for (size_t i = 0; size && i < NESTED; i++) {
        struct name other = nested_name(i);
        if (path_inside(other.text, name.text) || path_inside(name.text, other.text))
            sizes[i] = 0;
    }
    sizes[number] = size;
}

static void assert_view_matches(const struct view *view, const uint32_t *base,
                                const uint32_t *sizes)
{
    size_t changed = 0, files = 0;
    for (size_t i = 0; i < NESTED; i++) {
        const struct entry *found = view_find(view, nested_name(i).text);
        assert_int_equal(found ? found->size : 0, sizes[i]);
        changed += sizes[i] != base[i];
        files += sizes[i] != 0;
    }
    assert_int_equal(tree_count(view->changes), changed);
    for (struct view_walk walk = view_walk(view, ""); view_next(&walk);)
        files--;
    assert_int_equal(files, 0);
}

TEST(a_view_matches_an_array_and_a_lagging_copy_catches_up)
{
    uint32_t base[NESTED] = {0}, sizes[NESTED];
    struct tree_builder builder = {0};
    seed = 2;
    for (size_t i = NESTED - 625; i < NESTED; i += 2) {
        base[i] = 1;
        add_file(&builder, nested_name(i).text, 1);
    }
    memcpy(sizes, base, sizeof sizes);
    struct view view = {.base = tree_build(&builder)}, lagging = view_copy(&view);
    for (int step = 0; step < 600; step++) {
        size_t number = pick(NESTED);
        uint32_t size = (uint32_t)pick(3);
        write_to_array(sizes, number, size);
        add_file(&builder, nested_name(number).text, size);
        apply_and_drop(&view, tree_build(&builder));
        assert_view_matches(&view, base, sizes);
        if (pick(20))
            continue;
        apply_and_drop(&lagging, view_difference(&lagging, &view));
        assert_view_matches(&lagging, base, sizes);
    }
    view_release(&view);
    view_release(&lagging);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_match_an_array_and_leave_older_versions_alone),
        cmocka_unit_test(one_write_among_many_changes_copies_and_compares_few_entries),
        cmocka_unit_test(files_added_one_at_a_time_keep_the_tree_shallow),
        cmocka_unit_test(a_view_matches_an_array_and_a_lagging_copy_catches_up),
    };
    return cmocka_run_group_tests_name("tree", tests, NULL, NULL);
}
