/* Tests the writing of an overlay's zip. */
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/archive.h"
#include "tests/unit/unit.h"

#define SMALL_FILES 1000

static struct error err;

/* Returns -1 if the kernel does not count them. */
static long count_write_calls(void)
{
    struct buf text = {0};
    file_read_at(AT_FDCWD, "/proc/self/io", 0, MIB, &text);
    const char *field = strstr(buf_text(&text), "syscw: ");
    long count = field ? strtol(field + strlen("syscw: "), NULL, 10) : -1;
    buf_release(&text);
    return count;
}

static void add_noise(struct tree_builder *files, struct blobs *blobs, unsigned number, size_t size)
{
    struct buf content = {0};
    struct entry entry = {.mode = MODE_FILE, .size = (uint32_t)size};
    char *path = xformat("%04u", number);
    for (unsigned state = number; content.size < size;)
        buf_putc(&content, rand_r(&state) >> 8);
    assert_ok(blobs_put_one(blobs, &content, &entry.hash, &err));
    tree_add(files, path, &entry);
    buf_release(&content);
    free(path);
}

/* libzip goes back to each entry's header, which for a large file has been written out by then. */
TEST(files_of_any_size_are_written_whole_in_few_calls)
{
    struct memory_blobs pool, read_pool;
    struct tree_builder files = {0};
    memory_blobs_init(&pool);
    memory_blobs_init(&read_pool);
    for (unsigned i = 0; i < SMALL_FILES; i++)
        add_noise(&files, &pool.blobs, i, i % 250 == 100 ? i * KIB : i * 3);
    struct view view = {.changes = tree_build(&files)};
    struct overlay overlay = overlay_of_view(&view, NULL), read = {0};
    char *folder = scratch_make(), *path = path_join(folder, "overlay.zip");

    long before = count_write_calls();
    assert_ok(archive_write(path, &overlay, &pool.blobs, &err));
    assert_in_range(count_write_calls() - before, 0, SMALL_FILES / 10);

    assert_ok(archive_read(path, &read, &read_pool, &err));
    assert_int_equal(tree_count(read.after), SMALL_FILES);
    for (size_t i = 0; i < SMALL_FILES; i++)
        assert_true(entry_same(tree_at(read.after, i), tree_at(view.changes, i)));
    overlay_release(&read);
    overlay_release(&overlay);
    view_release(&view);
    memory_blobs_release(&read_pool);
    memory_blobs_release(&pool);
    free(path);
    scratch_remove(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_of_any_size_are_written_whole_in_few_calls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
