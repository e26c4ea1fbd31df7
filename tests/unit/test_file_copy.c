#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_copy.h"
#include "tests/unit/unit.h"

static char *scratch;
static int from, to;

static int open_new_folder(const char *name)
{
    char *path = xformat("%s/%s", scratch, name);
    assert_int_equal(mkdir(path, 0700), 0);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(path);
    return fd;
}

static int set_up(void **state)
{
    (void)state;
    scratch = scratch_make();
    from = open_new_folder("from");
    to = open_new_folder("to");
    return mkdirat(from, "top", 0755);
}

static int tear_down(void **state)
{
    (void)state;
    close_fd(&from);
    close_fd(&to);
    scratch_remove(scratch);
    return 0;
}

static struct stat status_of(int folder, const char *name)
{
    struct stat status;
    assert_int_equal(fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW), 0);
    return status;
}

TEST(modes_and_times_are_kept)
{
    static const char *const names[] = {"top/d/run", "top/link", "top/pipe", "top/d", "top"};
    const struct timespec times[] = {{1000, 1}, {2000, 123456789}};
    struct buf text = {0};
    mkdirat(from, "top/d", 0750);
    file_create_at(from, "top/d/run", 0711, "text", 4);
    assert_int_equal(symlinkat("/nowhere", from, "top/link"), 0);
    mkfifoat(from, "top/pipe", 0640);
    for (size_t i = 0; i < COUNT(names); i++)
        utimensat(from, names[i], times, AT_SYMLINK_NOFOLLOW);
    assert_int_equal(file_copy_folder(from, to, "top"), 0);
    for (size_t i = 0; i < COUNT(names); i++) {
        struct stat old = status_of(from, names[i]), new = status_of(to, names[i]);
        assert_int_equal(new.st_mode, old.st_mode);
        assert_memory_equal(&new.st_mtim, &old.st_mtim, sizeof old.st_mtim);
    }
    file_read_at(to, "top/d/run", 0, KIB, &text);
    assert_buf(&text, "text");
}

TEST(hard_links_and_holes_take_no_extra_space)
{
    char byte = 0;
    int file = openat(from, "top/a", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(pwrite(file, "x", 1, 100 * MIB), 1);
    assert_int_equal(ftruncate(file, 200 * MIB), 0);
    close_fd(&file);
    assert_int_equal(linkat(from, "top/a", from, "top/b", 0), 0);
    assert_int_equal(file_copy_folder(from, to, "top"), 0);
    struct stat a = status_of(to, "top/a");
    assert_int_equal(a.st_ino, status_of(to, "top/b").st_ino);
    assert_int_not_equal(a.st_ino, status_of(from, "top/a").st_ino);
    assert_int_equal(a.st_size, 200 * MIB);
    assert_true(a.st_blocks * 512 < 10 * (off_t)MIB);
    file = openat(to, "top/a", O_RDONLY | O_CLOEXEC);
    assert_int_equal(pread(file, &byte, 1, 100 * MIB), 1);
    assert_int_equal(byte, 'x');
    close_fd(&file);
}

TEST(a_link_in_place_of_the_folder_is_refused)
{
    assert_int_equal(symlinkat("top", from, "link"), 0);
    assert_int_equal(file_copy_folder(from, to, "link"), -1);
    assert_int_equal(faccessat(to, "link", F_OK, AT_SYMLINK_NOFOLLOW), -1);
}

TEST(a_tree_that_is_too_deep_is_refused)
{
    struct buf path = {0};
    buf_puts(&path, "top");
    for (int depth = 0; depth < 300; depth++) {
        buf_puts(&path, "/d");
        mkdirat(from, path.data, 0700);
    }
    buf_release(&path);
    assert_int_equal(file_copy_folder(from, to, "top"), -1);
    assert_int_equal(errno, ELOOP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(modes_and_times_are_kept, set_up, tear_down),
        cmocka_unit_test_setup_teardown(hard_links_and_holes_take_no_extra_space, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_link_in_place_of_the_folder_is_refused, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_tree_that_is_too_deep_is_refused, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
