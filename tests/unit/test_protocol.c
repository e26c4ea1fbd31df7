/* The frames between the server and the guest. */
#include "tests/unit/unit.h"
#include "vm/protocol.h"

static struct buf out;

static int tear_down(void **state)
{
    (void)state;
    buf_release(&out);
    return 0;
}

static void begin_frame(void)
{
    buf_resize(&out, 0);
    frame_begin(&out, FRAME_CALL, 1, 1);
}

static struct frame finish_frame(void)
{
    struct frame frame;
    frame_end(&out, 0);
    assert_int_equal(frame_parse(out.data, out.size, &frame), out.size);
    return frame;
}

TEST(the_bytes_on_the_wire_are_fixed)
{
    struct buf hex = {0};
    size_t mark = frame_begin(&out, FRAME_OUTPUT, 0x0102, 7);
    frame_put_number(&out, 0x0807060504030201);
    frame_put_text(&out, "hi");
    frame_end(&out, mark);
    buf_hex(&hex, out.data, out.size);
    assert_buf(&hex, "12000000"
                     "0c000000"
                     "02010000"
                     "07000000"
                     "0102030405060708"
                     "0200000000000000"
                     "6869");
}

TEST(fields_survive_a_round_trip)
{
    struct list sent = {0}, received = {0};
    size_t size;
    list_add_all(&sent, "one", "", NULL);
    begin_frame();
    frame_put_number(&out, UINT64_MAX);
    frame_put_bytes(&out, "a\0b", 3);
    frame_put_text(&out, NULL);
    frame_put_list(&out, &sent);
    struct frame frame = finish_frame();
    assert_int_equal(frame_number(&frame), UINT64_MAX);
    assert_memory_equal(frame_bytes(&frame, &size), "a\0b", 3);
    assert_int_equal(size, 3);
    assert_owned(frame_text(&frame), "");
    frame_list(&frame, &received, 2);
    check(received.count == 2, "%zu items", received.count);
    assert_text(received.items[0], "one");
    assert_text(received.items[1], "");
    assert_false(frame.broken);
    assert_ptr_equal(frame.at, frame.end);
    list_release(&sent);
    list_release(&received);
}

TEST(a_frame_is_parsed_only_when_complete_and_ends_at_its_size)
{
    struct frame frame;
    begin_frame();
    frame_put_text(&out, "first");
    frame_end(&out, 0);
    size_t mark = frame_begin(&out, FRAME_PING, UINT32_MAX, 9);
    frame_end(&out, mark);
    for (size_t size = 0; size <= out.size; size++)
        assert_int_equal(frame_parse(out.data, size, &frame), size < mark ? 0 : mark);
    assert_owned(frame_text(&frame), "first");
    assert_int_equal(frame_number(&frame), 0);
    assert_true(frame.broken);
    assert_int_equal(frame_parse(out.data + mark, out.size - mark, &frame), FRAME_HEADER);
    assert_int_equal(frame.type, FRAME_PING);
    assert_int_equal(frame.stream, UINT32_MAX);
    assert_int_equal(frame.epoch, 9);
    assert_false(frame.broken);
}

TEST(a_frame_that_is_too_large_is_refused_by_its_header)
{
    struct frame frame;
    begin_frame();
    memset(buf_reserve(&out, MAX_FRAME), 0, MAX_FRAME);
    buf_resize(&out, FRAME_HEADER + MAX_FRAME);
    finish_frame();
    buf_putc(&out, 0);
    frame_end(&out, 0);
    assert_int_equal(frame_parse(out.data, FRAME_HEADER, &frame), -1);
}

TEST(a_field_larger_than_the_frame_breaks_all_later_reads)
{
    static const uint64_t claimed_sizes[] = {9, UINT32_MAX + 2ULL, INT64_MAX, UINT64_MAX};
    for (size_t i = 0; i < COUNT(claimed_sizes); i++) {
        size_t size;
        begin_frame();
        frame_put_number(&out, claimed_sizes[i]);
        frame_put_number(&out, 42);
        struct frame frame = finish_frame();
        assert_text(frame_bytes(&frame, &size), "");
        assert_int_equal(size, 0);
        assert_int_equal(frame_number(&frame), 0);
        assert_true(frame.broken);
    }
}

TEST(a_nul_in_text_breaks_the_frame)
{
    begin_frame();
    frame_put_bytes(&out, "a\0b", 3);
    struct frame frame = finish_frame();
    free(frame_text(&frame));
    assert_true(frame.broken);
}

TEST(a_list_is_bounded_by_the_reader_and_by_the_frame)
{
    struct list list = {0};
    begin_frame();
    frame_put_number(&out, UINT32_MAX);
    frame_put_text(&out, "only");
    struct frame frame = finish_frame(), again = frame;
    frame_list(&frame, &list, UINT32_MAX - 1);
    assert_true(frame.broken);
    assert_int_equal(list.count, 0);
    frame_list(&again, &list, UINT32_MAX);
    assert_true(again.broken);
    assert_in_range(list.count, 1, 2);
    list_release(&list);
}

#define CASE(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_bytes_on_the_wire_are_fixed),
        CASE(fields_survive_a_round_trip),
        CASE(a_frame_is_parsed_only_when_complete_and_ends_at_its_size),
        CASE(a_frame_that_is_too_large_is_refused_by_its_header),
        CASE(a_field_larger_than_the_frame_breaks_all_later_reads),
        CASE(a_nul_in_text_breaks_the_frame),
        CASE(a_list_is_bounded_by_the_reader_and_by_the_frame),
    };
    return cmocka_run_group_tests_name("protocol", tests, NULL, NULL);
}
