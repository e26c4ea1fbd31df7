/* Tests what the server accepts from a guest, which it does not trust. */
#include "actors/vm/sync.h"
#include "overlay/memory_blobs.h"
#include "tests/unit/trees.h"
#include "tests/unit/unit.h"

#define WHOLE (FILE_FIRST | FILE_LAST)

static struct memory_blobs pool;
static struct sync up;
static struct error err;

static void restart(void)
{
    sync_release(&up);
    up = (struct sync){.blobs = &pool.blobs};
}

static int set_up(void **state)
{
    (void)state;
    memory_blobs_init(&pool);
    up = (struct sync){.blobs = &pool.blobs};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    sync_release(&up);
    memory_blobs_release(&pool);
    return 0;
}

static void send_bytes(const char *path, size_t path_size, uint64_t mode, unsigned flags,
                       const char *bytes, size_t size)
{
    size_t mark = frame_begin(&up.frames, FRAME_FILE, 1, 1);
    frame_put_bytes(&up.frames, path, path_size);
    frame_put_number(&up.frames, mode);
    frame_put_number(&up.frames, flags);
    frame_put_bytes(&up.frames, bytes, size);
    frame_end(&up.frames, mark);
}

static void send_piece(const char *path, uint64_t mode, unsigned flags, const char *text)
{
    send_bytes(path, strlen(path), mode, flags, text, strlen(text));
}

static int absorb(bool is_last)
{
    up.is_last = is_last;
    return sync_receive(&up, NULL, &err);
}

static void assert_refused(const char *why)
{
    check(absorb(true) < 0, "no refusal for %s", why);
    assert_int_equal(err.kind, ERR_GONE);
    assert_has(err.cause, why);
    assert_null(up.changes);
    restart();
}

TEST(files_arrive_in_pieces_over_several_steps)
{
    send_piece("z", MODE_EXEC, WHOLE, "run");
    send_piece("d/big", MODE_FILE, FILE_FIRST, "one ");
    assert_ok(absorb(false));
    assert_null(up.changes);
    send_piece("d/big", MODE_FILE, 0, "two ");
    send_piece("d/big", MODE_FILE, FILE_LAST, "three");
    send_piece("empty", MODE_FILE, WHOLE, "");
    send_piece("gone", 0, WHOLE, "");
    send_piece("link", MODE_LINK, WHOLE, "../anywhere");
    assert_ok(absorb(true));
    assert_owned(describe_tree(up.blobs, up.changes),
                 "d/big=one two three|empty=|gone|link@=../anywhere|z*=run");
}

TEST(a_path_outside_the_workspace_is_refused)
{
    static const char *const paths[] = {"../x", "/x", "a/../../x", "", ".", "a//b", "a/"};
    for (size_t i = 0; i < 2 * COUNT(paths); i++) {
        send_piece("sound", MODE_FILE, WHOLE, "x");
        send_piece(paths[i / 2], i % 2 ? MODE_FILE : 0, WHOLE, "");
        assert_refused("a path outside the workspace");
    }
    send_bytes("a\0/../..", 8, MODE_FILE, WHOLE, "", 0);
    assert_refused("a malformed file");
}

TEST(a_path_in_git_is_refused)
{
    static const char *const paths[] = {".git", ".git/config", "sub/.GIT/hooks/x", "git~1/x"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        send_piece(paths[i], MODE_FILE, WHOLE | FILE_UNTRACKED, "x");
        assert_refused("a path outside the workspace");
    }
}

TEST(a_mode_that_git_lacks_is_refused)
{
    static const uint64_t modes[] = {0644,    0100600, 0104755,    040755,
                                     0160000, 0010644, 1ULL << 32, (1ULL << 32) + MODE_FILE};
    for (size_t i = 0; i < COUNT(modes); i++) {
        send_piece("a", modes[i], WHOLE, "x");
        assert_refused("a malformed file");
    }
}

TEST(a_link_needs_a_real_target)
{
    static char target[4096];
    memset(target, 'x', sizeof target);
    send_piece("a", MODE_LINK, WHOLE, "");
    assert_refused("a link");
    send_bytes("a", 1, MODE_LINK, WHOLE, "x\0y", 3);
    assert_refused("a link");
    send_bytes("a", 1, MODE_LINK, WHOLE, target, sizeof target);
    assert_refused("a link");
    send_bytes("a", 1, MODE_LINK, WHOLE, target, sizeof target - 1);
    assert_ok(absorb(true));
}

TEST(pieces_out_of_order_are_refused)
{
    send_piece("a", MODE_FILE, FILE_LAST, "no start");
    assert_refused("out of order");
    send_piece("a", MODE_FILE, FILE_FIRST, "x");
    send_piece("a", MODE_FILE, WHOLE, "a second start");
    assert_refused("out of order");
    send_piece("a", MODE_FILE, FILE_FIRST, "x");
    send_piece("b", MODE_FILE, FILE_LAST, "another's end");
    assert_refused("out of order");
    send_piece("a", MODE_FILE, WHOLE, "x");
    send_piece("a", MODE_FILE, FILE_LAST, "after the end");
    assert_refused("out of order");
}

TEST(half_a_file_is_refused)
{
    send_piece("a", MODE_FILE, FILE_FIRST, "x");
    assert_ok(absorb(false));
    assert_refused("half a file");
    send_piece("a", MODE_FILE, WHOLE, "cut short");
    buf_resize(&up.frames, up.frames.size - 1);
    frame_end(&up.frames, 0);
    assert_refused("a malformed file");
}

TEST(output_that_was_not_asked_for_is_refused)
{
    size_t mark = frame_begin(&up.frames, FRAME_OUTPUT, 1, 1);
    frame_put_number(&up.frames, 1);
    frame_put_text(&up.frames, "x");
    frame_end(&up.frames, mark);
    assert_refused("nobody asked for");
}

TEST(even_empty_pieces_count_towards_the_limit)
{
    up.bytes_received = LIMIT_OVERLAY_BYTES - 64;
    send_piece("a", MODE_FILE, FILE_FIRST, "");
    assert_ok(absorb(false));
    send_piece("a", MODE_FILE, FILE_LAST, "");
    assert_int_equal(absorb(true), -1);
    assert_int_equal(err.kind, ERR_GONE);
}

TEST(what_setup_changed_is_not_collected)
{
    up.wanted.base = tree_of(up.blobs, "clash=a\n|merges=a\nb\nc\n|quiet=a\n");
    up.setup_changes = tree_of(up.blobs, "clash=setup\n|merges=setup\nb\nc\n|quiet=setup\n");
    send_piece("merges", MODE_FILE, WHOLE, "setup\nb\njob\n");
    send_piece("clash", MODE_FILE, WHOLE, "job\n");
    assert_ok(absorb(true));
    assert_owned(describe_tree(up.blobs, up.changes), "clash=job\n|merges=a\nb\njob\n");
    assert_owned(describe_tree(up.blobs, up.setup_changes), "merges=setup\nb\njob\n|quiet=setup\n");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(files_arrive_in_pieces_over_several_steps),
        CASE(a_path_outside_the_workspace_is_refused),
        CASE(a_path_in_git_is_refused),
        CASE(a_mode_that_git_lacks_is_refused),
        CASE(a_link_needs_a_real_target),
        CASE(pieces_out_of_order_are_refused),
        CASE(half_a_file_is_refused),
        CASE(output_that_was_not_asked_for_is_refused),
        CASE(even_empty_pieces_count_towards_the_limit),
        CASE(what_setup_changed_is_not_collected),
    };
    return cmocka_run_group_tests_name("sync", tests, NULL, NULL);
}
