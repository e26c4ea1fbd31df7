/* Parses JSON in two steps. A scan rewrites what cJSON would misread and rejects invalid text that
 * cJSON would accept. Then cJSON parses the rewritten text. */
#include <ctype.h>

#include "base/json.h"
#include "base/text.h"

/* A double holds any number of up to this many digits. */
#define EXACT_DIGITS 15

struct scan {
    const char *at, *end;
    struct buf out; /* has the same lines as the input */
    bool loose;
    const char *problem;
    struct list numbers;  /* the text of each number, from the first long one on */
    size_t short_numbers; /* how many numbers came before the first long one */
};

static long escaped_unit(const char *at, const char *end)
{
    char digits[5] = "";
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    memcpy(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static void scan_escape(struct scan *s)
{
    long unit = escaped_unit(s->at, s->end);
    size_t size = unit < 0 ? MIN(2, (size_t)(s->end - s->at)) : 6;
    if (unit < 0 && (size < 2 || !s->at[1] || !strchr("\"\\/bfnrt", s->at[1]))) {
        s->problem = "a backslash that starts no escape (write \\\\)";
        return;
    }
    if (unit >= 0xd800 && unit < 0xdc00 && escaped_unit(s->at + 6, s->end) >> 10 == 0xdc00 >> 10)
        size = 12;
    if (unit == 0)
        buf_puts(&s->out, "\xc0\x80");
    else if (size == 6 && unit >= 0xd800 && unit < 0xe000)
        buf_puts(&s->out, "\\ufffd");
    else
        buf_add(&s->out, s->at, size);
    s->at += size;
}

static void scan_string(struct scan *s)
{
    const char *clean = s->at++;
    while (s->at < s->end && *s->at != '"' && !s->problem) {
        size_t plain = json_plain_size(s->at, (size_t)(s->end - s->at));
        s->at += plain;
        if (plain)
            continue;
        uint8_t byte = (uint8_t)*s->at;
        size_t size = byte < 0x80 ? 1 : utf8_size(s->at, (size_t)(s->end - s->at));
        if (size && byte != '\\' && (byte >= ' ' || (s->loose && byte == '\t'))) {
            s->at += size;
            continue;
        }
        buf_add(&s->out, clean, (size_t)(s->at - clean));
        if (byte == '\\') {
            scan_escape(s);
        } else if (size || s->loose) {
            s->problem = size ? "a string that is not closed on its line"
                              : "bytes that are not UTF-8 (save the file as UTF-8)";
        } else {
            buf_puts(&s->out, "\\ufffd");
            s->at++;
        }
        clean = s->at;
    }
    s->at += s->at < s->end && !s->problem;
    buf_add(&s->out, clean, (size_t)(s->at - clean));
}

static void scan_comment(struct scan *s)
{
    bool block = s->at[1] == '*';
    const char *stop =
        memmem(s->at + 2, (size_t)(s->end - s->at - 2), block ? "*/" : "\n", block ? 2 : 1);
    if (block && !stop) {
        s->problem = "a comment that is not closed";
        return;
    }
    if (!stop)
        stop = s->end;
    else if (block)
        stop += 2;
    for (; s->at < stop; s->at++)
        buf_putc(&s->out, *s->at == '\n' ? '\n' : ' ');
}

static void erase_trailing_comma(struct buf *out)
{
    size_t at = out->size;
    while (at && isspace((uint8_t)out->data[at - 1]))
        at--;
    if (at && out->data[at - 1] == ',')
        out->data[at - 1] = ' ';
}

/* cJSON accepts "01", "1." and "-.5", but a provider would reject them when they are sent back. */
static void scan_number(struct scan *s)
{
    const char *start = s->at;
    if (*start == '.')
        s->problem = "a point with no digit before it";
    if (*start == '0' && s->end - start > 1 && isdigit((uint8_t)start[1]))
        s->problem = "a number that starts with 0";
    for (; s->at < s->end && *s->at && strchr("0123456789.eE+-", *s->at); s->at++)
        if (*s->at == '.' && (s->at + 1 == s->end || !isdigit((uint8_t)s->at[1])))
            s->problem = "a number that ends in a point";
    size_t size = (size_t)(s->at - start);
    buf_add(&s->out, start, size);
    if (size > EXACT_DIGITS || s->numbers.count)
        list_take(&s->numbers, xmemdup(start, size));
    else
        s->short_numbers++;
}

/* Stores each long number's text in its node. `seen` counts the numbers in document order. */
static void attach_digits(const struct scan *s, cJSON *value, size_t *seen)
{
    for (cJSON *item = value->child; item; item = item->next)
        attach_digits(s, item, seen);
    if (!cJSON_IsNumber(value) || (*seen)++ < s->short_numbers)
        return;
    const char *digits = s->numbers.items[*seen - 1 - s->short_numbers];
    if (strlen(digits) > EXACT_DIGITS)
        value->valuestring =
            xformat("%s%s", __builtin_signbit(value->valuedouble) ? "-" : "", digits);
}

static bool ends_in_minus(const struct buf *out)
{
    return out->size && out->data[out->size - 1] == '-';
}

static cJSON *parse(struct scan *s, size_t *failed_at)
{
    buf_reserve(&s->out, (size_t)(s->end - s->at));
    while (s->at < s->end && !s->problem) {
        char c = *s->at;
        if (c == '"') {
            scan_string(s);
        } else if (isdigit((uint8_t)c) || (c == '.' && ends_in_minus(&s->out))) {
            scan_number(s);
        } else if (s->loose && c == '/' && s->end - s->at > 1 &&
                   (s->at[1] == '/' || s->at[1] == '*')) {
            scan_comment(s);
        } else if ((uint8_t)c >= 0x80 ||
                   ((uint8_t)c < ' ' && c != '\n' && c != '\r' && c != '\t')) {
            s->problem = "a character that is not allowed in JSON, such as a curly quote";
        } else {
            if (s->loose && (c == '}' || c == ']'))
                erase_trailing_comma(&s->out);
            buf_putc(&s->out, *s->at++);
        }
    }
    const char *stop = s->out.data + s->out.size;
    cJSON *value = s->problem ? NULL : cJSON_ParseWithOpts(s->out.data, &stop, true);
    *failed_at = MIN((size_t)(stop - s->out.data), s->out.size);
    if (value && s->numbers.count)
        attach_digits(s, value, &(size_t){0});
    list_release(&s->numbers);
    return value;
}

cJSON *json_parse(const char *text, size_t size)
{
    if (!size)
        return NULL;
    struct scan s = {.at = text, .end = text + size};
    size_t failed_at;
    cJSON *value = parse(&s, &failed_at);
    buf_release(&s.out);
    return value;
}

cJSON *json_parse_text(const char *text)
{
    return text ? json_parse(text, strlen(text)) : NULL;
}

cJSON *json_parse_loose(const char *text, size_t size, size_t first_line, struct error *err)
{
    struct scan s = {.at = text, .end = text + size, .loose = true};
    if (size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3))
        s.at += 3;
    size_t failed_at, line = first_line;
    cJSON *value = parse(&s, &failed_at);
    if (!value) {
        for (size_t i = 0; i < failed_at; i++)
            line += s.out.data[i] == '\n' && (s.problem || i + 1 < s.out.size);
        struct buf near = {0};
        text_one_line(&near, s.out.data + failed_at, 30);
        const char *remedy = "Look for a missing comma, quote or bracket there or just before.";
        if (s.problem)
            error_fill(err, ERR_USAGE, "Fix that line.", "line %zu: %s", line, s.problem);
        else if (strspn(buf_text(&s.out), " \t\r\n") == s.out.size)
            error_fill(err, ERR_USAGE, "Write an object there; the smallest is {}.",
                       "line %zu: there is no JSON", line);
        else if (near.size)
            error_fill(err, ERR_USAGE, remedy, "line %zu: not valid JSON at `%s`", line, near.data);
        else
            error_fill(err, ERR_USAGE, remedy, "line %zu: the JSON ends too soon", line);
        buf_release(&near);
    }
    buf_release(&s.out);
    return value;
}
