#include "actors/tools/files/encoding.h"

#include <ctype.h>

#include "actors/tools/files/line_endings.h"
#include "base/map.h"
#include "base/text.h"

/* iconv is not used, because it refuses the lone surrogates that Windows allows, which must be
 * kept. */
static const struct byte_order_mark {
    const char *bytes, *name;
    size_t size, unit;
    bool is_big_endian;
} marks[] = {{UTF8_BOM, "byte order mark", 3, 1, false},
             {"\xff\xfe\0\0", "UTF-32LE encoding", 4, 4, false},
             {"\0\0\xfe\xff", "UTF-32BE encoding", 4, 4, true},
             {"\xff\xfe", "UTF-16LE encoding", 2, 2, false},
             {"\xfe\xff", "UTF-16BE encoding", 2, 2, true}};

static uint32_t get_unit(const struct byte_order_mark *mark, const char *at)
{
    uint32_t value = 0;
    for (size_t i = 0; i < mark->unit; i++)
        value = value << 8 | (uint8_t)at[mark->is_big_endian ? i : mark->unit - 1 - i];
    return value;
}

static void put_unit(const struct byte_order_mark *mark, struct buf *out, uint32_t value)
{
    for (size_t i = 0; i < mark->unit; i++)
        buf_putc(out, (int)(value >> 8 * (mark->is_big_endian ? mark->unit - 1 - i : i) & 0xff));
}

static void put_utf8(struct buf *out, uint32_t code)
{
    static const uint32_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_putc(out, (int)(first_bits[more] | code >> 6 * more));
    while (more--)
        buf_putc(out, (int)(0x80 | (code >> 6 * more & 0x3f)));
}

/* Decodes one character and advances *at. Accepts surrogates. Any other invalid byte gives
 * U+FFFD. */
static uint32_t next_utf8(const char **at, const char *end)
{
    const uint8_t *bytes = (const uint8_t *)*at;
    bool is_surrogate = end - *at >= 3 && bytes[0] == 0xed;
    size_t size = is_surrogate ? 3 : utf8_size(*at, (size_t)(end - *at));
    *at += MAX(size, 1);
    if (size <= 1)
        return size ? bytes[0] : 0xfffd;
    uint32_t code = bytes[0] & 0xffU >> (size + 1);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    return code;
}

static bool decode_units(struct encoding *encoding, const struct byte_order_mark *mark,
                         struct buf *content)
{
    struct buf text = {0};
    const char *at = content->data + mark->size, *end = content->data + content->size;
    for (; (size_t)(end - at) >= mark->unit; at += mark->unit) {
        uint32_t code = get_unit(mark, at);
        if (code > 0x10ffff) {
            buf_release(&text);
            return false;
        }
        if (mark->unit == 2 && code >> 10 == 0xd800 >> 10 && end - at >= 4 &&
            get_unit(mark, at + 2) >> 10 == 0xdc00 >> 10) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (get_unit(mark, at) & 0x3ff));
        }
        put_utf8(&text, code);
    }
    encoding->rest_size = (size_t)(end - at);
    memcpy(encoding->rest, at, encoding->rest_size);
    buf_release(content);
    *content = text;
    return true;
}

static void replace_byte(struct buf *text, char from, char to)
{
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == from)
            text->data[i] = to;
}

struct encoding encoding_decode(struct buf *content)
{
    struct encoding encoding = {0};
    for (const struct byte_order_mark *mark = marks; !encoding.mark && mark < marks + COUNT(marks);
         mark++) {
        if (content->size < mark->size || memcmp(content->data, mark->bytes, mark->size) != 0)
            continue;
        if (mark->unit == 1)
            buf_drop_front(content, mark->size);
        if (mark->unit == 1 || decode_units(&encoding, mark, content))
            encoding.mark = mark;
    }
    const char *text = buf_text(content);
    encoding.has_only_crs = !memchr(text, '\n', content->size) &&
                            memchr(text, '\r', content->size) &&
                            !text_is_binary(text, content->size);
    if (encoding.has_only_crs)
        replace_byte(content, '\r', '\n');
    return encoding;
}

bool encoding_is_plain(const struct buf *head)
{
    struct buf copy = {0};
    buf_add(&copy, buf_text(head), head->size);
    struct encoding encoding = encoding_decode(&copy);
    buf_release(&copy);
    return !encoding.mark && !encoding.has_only_crs;
}

static void encode_units(const struct byte_order_mark *mark, const struct buf *text,
                         struct buf *out)
{
    for (const char *at = buf_text(text), *end = at + text->size; at < end;) {
        uint32_t code = next_utf8(&at, end);
        if (mark->unit == 2 && code >= 0x10000) {
            put_unit(mark, out, 0xd800 | (code - 0x10000) >> 10);
            code = 0xdc00 | (code & 0x3ff);
        }
        put_unit(mark, out, code);
    }
}

void encoding_encode(const struct encoding *encoding, struct buf *text)
{
    if (encoding->has_only_crs) {
        line_endings_strip(text);
        replace_byte(text, '\n', '\r');
    }
    if (!encoding->mark)
        return;
    struct buf out = {0};
    buf_add(&out, encoding->mark->bytes, encoding->mark->size);
    if (encoding->mark->unit == 1)
        buf_add(&out, buf_text(text), text->size);
    else
        encode_units(encoding->mark, text, &out);
    buf_add(&out, encoding->rest, encoding->rest_size);
    buf_release(text);
    *text = out;
}

void encoding_describe(struct buf *out, const struct encoding *encoding, const struct buf *text)
{
    const char *endings = encoding->has_only_crs ? "CR" : line_endings_name(text);
    if (encoding->mark)
        buf_printf(out, "%s%s", encoding->mark->name, endings ? " and " : "");
    if (endings)
        buf_printf(out, "%s line endings", endings);
}

bool encoding_is_unknown(const struct encoding *encoding, const struct buf *text)
{
    return !encoding->mark && !utf8_valid(buf_text(text), text->size);
}

/* Returns the byte that a \xNN at `at` stands for, or -1 if there is no escape there. */
static int escaped_byte(const char *at)
{
    if (at[0] != '\\' || at[1] != 'x' || !isxdigit((uint8_t)at[2]) || !isxdigit((uint8_t)at[3]))
        return -1;
    return (int)strtol((char[]){at[2], at[3], 0}, NULL, 16);
}

static void mark_escapes(bool bytes[256], const char *text, size_t size, bool value)
{
    for (size_t i = 0; i < size; i++)
        if (escaped_byte(text + i) >= 0)
            bytes[escaped_byte(text + i)] = value;
}

static void unescape(struct buf *text, const bool wanted[256])
{
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++) {
        int byte = escaped_byte(text->data + i);
        bool is_wanted = byte >= 0 && wanted[byte];
        text->data[kept++] = (char)(is_wanted ? byte : text->data[i]);
        i += is_wanted ? 3 : 0;
    }
    buf_resize(text, kept);
}

void encoding_unescape_like(struct buf *text, const char *example)
{
    bool wanted[256] = {0};
    mark_escapes(wanted, example, strlen(example), true);
    unescape(text, wanted);
}

static void unescape_high_bytes(struct buf *text, const struct buf *file)
{
    bool wanted[256] = {0};
    memset(wanted + 0x80, true, 0x80);
    mark_escapes(wanted, buf_text(file), file->size, false);
    unescape(text, wanted);
}

int encoding_fit_unknown(struct buf *text, const struct buf *file, struct error *err)
{
    struct map checked = {0};
    int result = 0;
    for (size_t i = 0, size; result == 0 && i < text->size; i += MAX(size, 1)) {
        char character[5] = "";
        size = utf8_size(text->data + i, text->size - i);
        memcpy(character, text->data + i, size);
        if (size > 1 && map_add(&checked, character) &&
            !memmem(buf_text(file), file->size, character, size))
            result = error_set(
                err, ERR_USAGE, "Give its bytes in the file's own encoding, each as \\xNN.",
                "the file is not UTF-8, so \"%s\" cannot be put in it as UTF-8", character);
    }
    map_release(&checked, NULL);
    if (result == 0)
        unescape_high_bytes(text, file);
    return result;
}

/* Content without escapes is pure UTF-8, so it can replace the file without mixing two
 * encodings. */
static int replace_unknown(struct buf *content, const struct buf *old, struct buf *note,
                           struct error *err)
{
    struct buf unescaped = {0};
    buf_add(&unescaped, buf_text(content), content->size);
    unescape_high_bytes(&unescaped, old);
    bool has_escapes = unescaped.size != content->size;
    buf_release(&unescaped);
    buf_puts(note, has_escapes ? " It is not UTF-8, so each \\xNN was written as a byte."
                               : " It was not UTF-8, and now it is.");
    return has_escapes ? encoding_fit_unknown(content, old, err) : 0;
}

static bool ends_line(const struct buf *text)
{
    return text->size && text->data[text->size - 1] == '\n';
}

static int keep_format(struct buf *content, struct encoding encoding, const struct buf *old,
                       struct buf *note, struct error *err)
{
    struct buf kept = {0};
    if (encoding_is_unknown(&encoding, old) && replace_unknown(content, old, note, err) < 0)
        return -1;
    if (encoding.mark && starts_with(buf_text(content), UTF8_BOM))
        buf_drop_front(content, strlen(UTF8_BOM));
    bool has_own_endings = memmem(buf_text(content), content->size, "\r\n", 2);
    encoding.has_only_crs &= !has_own_endings;
    if (!has_own_endings)
        line_endings_restore(content, old);
    encoding_describe(&kept, &encoding, has_own_endings ? &(struct buf){0} : content);
    if (kept.size)
        buf_printf(note, " Kept its %s.", kept.data);
    if (old->size && content->size && ends_line(old) != ends_line(content))
        buf_printf(note, " It %s ends with a newline.", ends_line(content) ? "now" : "no longer");
    encoding_encode(&encoding, content);
    buf_release(&kept);
    return 0;
}

int encoding_keep(struct buf *content, const struct buf *old, struct buf *note, struct error *err)
{
    struct buf text = {0};
    buf_add(&text, buf_text(old), old->size);
    struct encoding encoding = encoding_decode(&text);
    int result = text_is_binary(buf_text(&text), text.size)
                     ? 0
                     : keep_format(content, encoding, &text, note, err);
    buf_release(&text);
    return result;
}
