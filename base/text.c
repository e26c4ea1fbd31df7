#include "base/text.h"

#include <ctype.h>
#include <iconv.h>

size_t utf8_size(const char *at, size_t left)
{
    const uint8_t *b = (const uint8_t *)at;
    if (b[0] < 0x80)
        return 1;
    size_t size = 2;
    if (b[0] >= 0xf0)
        size = 4;
    else if (b[0] >= 0xe0)
        size = 3;
    if (b[0] < 0xc2 || b[0] > 0xf4 || size > left)
        return 0;
    for (size_t i = 1; i < size; i++)
        if ((b[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (b[0] == 0xe0 && b[1] < 0xa0) || (b[0] == 0xf0 && b[1] < 0x90);
    bool not_a_character = (b[0] == 0xed && b[1] > 0x9f) || (b[0] == 0xf4 && b[1] > 0x8f);
    return overlong || not_a_character ? 0 : size;
}

bool utf8_valid(const char *bytes, size_t size)
{
    for (size_t i = 0, step; i < size; i += step) {
        step = (uint8_t)bytes[i] < 0x80 ? 1 : utf8_size(bytes + i, size - i);
        if (!step)
            return false;
    }
    return true;
}

size_t utf8_length(const char *text)
{
    size_t length = 0;
    for (; *text; text++)
        length += (*text & 0xc0) != 0x80;
    return length;
}

size_t utf8_floor(const char *bytes, size_t offset)
{
    for (int back = 0; back < 3 && offset && ((uint8_t)bytes[offset] & 0xc0) == 0x80; back++)
        offset--;
    return offset;
}

bool text_is_binary(const char *bytes, size_t size)
{
    return size && memchr(bytes, '\0', MIN(size, 8000));
}

static bool is_control(const uint8_t *at, size_t size)
{
    if (size == 2)
        return at[0] == 0xc2 && at[1] < 0xa0;
    return (*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f;
}

void text_escape(struct buf *out, const char *bytes, size_t size)
{
    size_t clean = 0;
    for (size_t i = 0; i < size;) {
        if (bytes[i] >= ' ' && bytes[i] < 0x7f) {
            i++;
            continue;
        }
        size_t step = utf8_size(bytes + i, size - i);
        if (step && !is_control((const uint8_t *)bytes + i, step)) {
            i += step;
            continue;
        }
        buf_add(out, bytes + clean, i - clean);
        buf_puts(out, "\\x");
        buf_hex(out, bytes + i, 1);
        clean = ++i;
    }
    if (size)
        buf_add(out, bytes + clean, size - clean);
}

#define MAX_SEQUENCE 2048
#define UNFINISHED SIZE_MAX

static size_t csi_size(const char *at, size_t left)
{
    for (size_t i = 2; i < MIN(left, MAX_SEQUENCE); i++)
        if (at[i] < ' ' || at[i] >= '@')
            return at[i] >= '@' && at[i] <= '~' ? i + 1 : 0;
    return left < MAX_SEQUENCE ? UNFINISHED : 0;
}

static size_t osc_size(const char *at, size_t left)
{
    for (size_t i = 2; i < MIN(left, MAX_SEQUENCE); i++) {
        if (at[i] == '\n')
            return 0;
        if (at[i] == '\a' || (at[i] == '\\' && at[i - 1] == '\033'))
            return i + 1;
    }
    return left < MAX_SEQUENCE ? UNFINISHED : 0;
}

/* Returns the size of the terminal escape sequence at `at`, 0 if there is none, or UNFINISHED. */
static size_t sequence_size(const char *at, size_t left)
{
    if (*at != '\033')
        return 0;
    if (left < 2)
        return UNFINISHED;
    if (at[1] == '[')
        return csi_size(at, left);
    if (at[1] == ']')
        return osc_size(at, left);
    if (at[1] == '(' || at[1] == ')')
        return left > 2 ? 3 : UNFINISHED;
    return at[1] && strchr("78=>M", at[1]) ? 2 : 0;
}

void text_fold(struct buf *out, const char *bytes, size_t size)
{
    struct buf plain = {0};
    size_t line = 0;
    bool after_cr = false;
    for (size_t i = 0; i < size; i++) {
        size_t skip = sequence_size(bytes + i, size - i);
        if (skip && skip != UNFINISHED) {
            i += skip - 1;
        } else if (bytes[i] == '\r') {
            after_cr = true;
        } else if (bytes[i] == '\b' && plain.size > line) {
            buf_resize(&plain, MAX(line, utf8_floor(plain.data, plain.size - 1)));
        } else {
            if (after_cr && bytes[i] != '\n')
                buf_resize(&plain, line);
            after_cr = false;
            buf_putc(&plain, bytes[i]);
            if (bytes[i] == '\n')
                line = plain.size;
        }
    }
    text_escape(out, plain.data, plain.size);
    buf_release(&plain);
}

static void add_to_line(struct text_stream *stream, struct buf *plain, char byte)
{
    bool is_repeated_end = byte == '\n' && stream->after_cr;
    if (byte == '\b' || (byte == '\r' && !stream->in_line))
        return;
    if (!is_repeated_end)
        buf_putc(plain, byte == '\r' ? '\n' : byte);
    stream->after_cr = byte == '\r';
    stream->in_line = byte != '\r' && byte != '\n';
}

/* Returns how many bytes at the end may be the start of a character. */
static size_t count_unfinished(const struct buf *text)
{
    if (!text->size)
        return 0;
    size_t start = utf8_floor(text->data, text->size - 1), size = text->size - start;
    bool is_lead = (uint8_t)text->data[start] >= 0xc2;
    return is_lead && size < 4 && !utf8_size(text->data + start, size) ? size : 0;
}

static void drain(struct text_stream *stream, struct buf *out, bool has_ended)
{
    struct buf *held = &stream->held, plain = {0};
    size_t at = 0, end = held->size - (has_ended ? 0 : count_unfinished(held));
    while (at < end) {
        size_t skip = sequence_size(held->data + at, end - at);
        if (skip == UNFINISHED && !has_ended)
            break;
        if (skip && skip != UNFINISHED)
            at += skip;
        else
            add_to_line(stream, &plain, held->data[at++]);
    }
    text_escape(out, plain.data, plain.size);
    buf_drop_front(held, at);
    buf_release(&plain);
}

void text_stream_add(struct text_stream *stream, struct buf *out, const char *bytes, size_t size)
{
    buf_add(&stream->held, bytes, size);
    drain(stream, out, false);
}

void text_stream_end(struct text_stream *stream, struct buf *out)
{
    drain(stream, out, true);
}

void text_stream_release(struct text_stream *stream)
{
    buf_release(&stream->held);
    *stream = (struct text_stream){0};
}

void text_cap_parts(struct buf *out, const struct buf *head, uint64_t omitted,
                    const struct buf *tail, size_t max)
{
    const char *first = buf_text(head), *last = buf_text(tail);
    size_t keep = utf8_floor(first, MIN(head->size, max / 2));
    size_t skip = utf8_floor(last, tail->size - MIN(tail->size, max / 2));
    buf_add(out, first, keep);
    buf_end_line(out);
    buf_printf(out, "[... %llu bytes omitted ...]\n",
               (unsigned long long)omitted + head->size - keep + skip);
    buf_add(out, last + skip, tail->size - skip);
}

void text_cap(struct buf *out, const char *text, size_t size, size_t max)
{
    if (size <= max) {
        buf_add(out, text, size);
        return;
    }
    size_t middle = utf8_floor(text, size / 2);
    struct buf head = {.data = (char *)text, .size = middle};
    struct buf tail = {.data = (char *)text + middle, .size = size - middle};
    text_cap_parts(out, &head, 0, &tail, max);
}

void text_one_line(struct buf *out, const char *text, size_t max)
{
    size_t line = strcspn(text, "\n"), size = line > max ? utf8_floor(text, max) : line;
    text_escape(out, text, size);
    if (text[size + strspn(text + size, "\n")])
        buf_puts(out, " ...");
}

void text_redact(char *text, const char *secret)
{
    size_t size = secret ? strlen(secret) : 0;
    while (size >= 4 && (text = strstr(text, secret))) {
        memset(text, '*', size);
        text += size;
    }
}

size_t text_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    enum { MAX_LENGTH = 200 };
    size_t rows[3][MAX_LENGTH + 1] = {{0}};
    a_size = MIN(a_size, MAX_LENGTH);
    b_size = MIN(b_size, MAX_LENGTH);
    for (size_t i = 0; i <= a_size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *above_that = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            bool differs = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], above_that[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

const char *text_nearest(const char *word, const struct list *candidates)
{
    const char *best = NULL;
    size_t min = SIZE_MAX;
    for (size_t i = 0; i < candidates->count; i++) {
        const char *candidate = candidates->items[i];
        size_t distance = 2 * text_distance(word, strlen(word), candidate, strlen(candidate));
        /* A partial name is a close match: "timeout" for "timeout_s", or "api_key" for "key". */
        if (distance > 2 && (strcasestr(candidate, word) || ends_with(word, candidate)))
            distance = 3;
        if (distance < min) {
            min = distance;
            best = candidate;
        }
    }
    return best;
}

void text_from_saved(struct buf *text)
{
    buf_drop_front(text, starts_with(buf_text(text), "\xef\xbb\xbf") ? 3 : 0);
    if (!starts_with(buf_text(text), "\xff\xfe") && !starts_with(buf_text(text), "\xfe\xff"))
        return;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return;
    struct buf utf8 = {0};
    size_t left = text->size, space = text->size * 2;
    char *from = text->data, *to = buf_reserve(&utf8, space);
    if (iconv(converter, &from, &left, &to, &space) != (size_t)-1) {
        buf_resize(text, 0);
        buf_add(text, utf8.data, (size_t)(to - utf8.data));
    }
    iconv_close(converter);
    buf_release(&utf8);
}
