/* Compares text that is cleaned and redacted in pieces with the same text done as a whole, over
 * seeded random texts and cuts. */
#include "base/text.h"
#include "config/secret_cache.h"
#include "config/secret_stream.h"
#include "tests/unit/unit.h"

#define ROUNDS 2000

static const char *const secrets[] = {"sk-test-4f9d2c71e8a0", "4f9d2c71e8a0-and-more", "xyxyxyxyxy",
                                      "pässwörd/\"1\"", "-----BEGIN KEY-----\nQUJD\n-----END"};
static struct list forms;
static unsigned seed;

static size_t pick(size_t count)
{
    return (size_t)rand_r(&seed) % count;
}

static int set_up(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(secrets); i++)
        secrets_remember(secrets[i]);
    secrets_list_forms(&forms);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    list_release(&forms);
    return 0;
}

/* Whole secrets, their starts and their ends, among other text. */
static void make_text(struct buf *text)
{
    static const char *const fillers[] = {" ", "\n", "xy", "é", "日本", "*", "--", "word", "😀"};
    for (size_t parts = 1 + pick(12); parts; parts--) {
        const char *form = forms.items[pick(forms.count)];
        size_t cut = utf8_floor(form, pick(strlen(form))), kind = pick(5);
        if (kind == 0)
            buf_puts(text, form);
        else if (kind == 1)
            buf_add(text, form, cut);
        else if (kind == 2)
            buf_puts(text, form + cut);
        else
            buf_puts(text, fillers[pick(COUNT(fillers))]);
    }
}

/* Adds colours between the characters, and writes some newlines as a terminal does. */
static void decorate(struct buf *out, const struct buf *text)
{
    static const char *const sequences[] = {"\033[1;31m", "\033]0;title\a", "\033(B", "\033[K"};
    for (size_t i = 0; i < text->size; i++) {
        if (utf8_floor(text->data, i) == i && !pick(10))
            buf_puts(out, sequences[pick(COUNT(sequences))]);
        if (text->data[i] == '\n' && pick(2))
            buf_putc(out, '\r');
        buf_putc(out, text->data[i]);
    }
}

static void add_piece(struct secret_stream *stream, struct buf *out, struct buf *plain)
{
    size_t before = out->size;
    secret_stream_add(stream, out, buf_text(plain), plain->size);
    assert_true(utf8_valid(buf_text(out) + before, out->size - before));
    assert_int_equal(stream->offset, out->size);
    buf_release(plain);
}

static char *stream_in_pieces(const struct buf *raw, size_t max_piece)
{
    struct text_stream cleaner = {0};
    struct secret_stream stream = {0};
    struct buf out = {0}, plain = {0};
    for (size_t at = 0, size; at < raw->size; at += size) {
        size = 1 + pick(MIN(max_piece, raw->size - at));
        text_stream_add(&cleaner, &plain, raw->data + at, size);
        add_piece(&stream, &out, &plain);
    }
    text_stream_end(&cleaner, &plain);
    add_piece(&stream, &out, &plain);
    secret_stream_end(&stream, &out);
    text_stream_release(&cleaner);
    secret_stream_release(&stream);
    return buf_detach(&out);
}

TEST(pieces_come_out_as_the_whole_text_does)
{
    size_t with_secret = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct buf text = {0}, raw = {0}, whole = {0};
        seed = round;
        make_text(&text);
        decorate(&raw, &text);
        text_fold(&whole, buf_text(&raw), raw.size);
        with_secret += secrets_redact(whole.data, whole.size);
        assert_owned(stream_in_pieces(&raw, round % 2 ? 3 : 60), buf_text(&whole));
        buf_release(&text);
        buf_release(&raw);
        buf_release(&whole);
    }
    assert_true(with_secret > ROUNDS / 2);
}

/* Each byte that comes out must be the one that the redacted whole has at its offset. */
static void add_and_compare(struct secret_stream *stream, const char *bytes, size_t size,
                            const char *whole)
{
    struct buf out = {0};
    secret_stream_add(stream, &out, bytes, size);
    assert_memory_equal(buf_text(&out), whole + stream->offset - out.size, out.size);
    buf_release(&out);
}

TEST(a_gap_shows_no_part_of_a_secret)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct secret_stream stream = {0};
        struct buf text = {0};
        seed = round;
        while (text.size < 300)
            make_text(&text);
        char *whole = xstrdup(text.data);
        secrets_redact(whole, text.size);
        size_t from = utf8_floor(text.data, pick(100));
        size_t to = utf8_floor(text.data, from + 4 + pick(30));
        add_and_compare(&stream, text.data, from, whole);
        secret_stream_skip(&stream, to - from);
        add_and_compare(&stream, text.data + to, text.size - to, whole);
        secret_stream_release(&stream);
        buf_release(&text);
        free(whole);
    }
}

static char *shown_at_once(const char *text)
{
    struct secret_stream stream = {0};
    struct buf out = {0};
    secret_stream_add(&stream, &out, text, strlen(text));
    secret_stream_release(&stream);
    return buf_detach(&out);
}

TEST(ordinary_output_is_not_held_back)
{
    const char *texts[] = {"Password: ", "Continue? [y/N]", "......", "50%", "ls --all .", "é"};
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_owned(shown_at_once(texts[i]), texts[i]);
}

TEST(holding_back_does_not_confirm_a_guess)
{
    assert_owned(shown_at_once("key sk-test-4f"), "key ");
    assert_owned(shown_at_once("key sk-test-4e"), "key ");
    assert_owned(shown_at_once("key skQQQQQQQQ"), "key ");
}

TEST(control_characters_become_text)
{
    static const char raw[] = "1%\r2%\r\n\r\033[2Ja\bb\a\0\xff\xc2\x9b\033c\033[";
    struct buf bytes = {0};
    buf_add(&bytes, raw, sizeof raw - 1);
    for (size_t max = 1; max < sizeof raw; max++)
        assert_owned(stream_in_pieces(&bytes, max),
                     "1%\n2%\nab\\x07\\x00\\xff\\xc2\\x9b\\x1bc\\x1b[");
    buf_release(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_come_out_as_the_whole_text_does),
        cmocka_unit_test(a_gap_shows_no_part_of_a_secret),
        cmocka_unit_test(ordinary_output_is_not_held_back),
        cmocka_unit_test(holding_back_does_not_confirm_a_guess),
        cmocka_unit_test(control_characters_become_text),
    };
    return cmocka_run_group_tests_name("streams", tests, set_up, tear_down);
}
