#include "base/csv.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void begin_cell(struct csv *csv)
{
    if (csv->is_in_row)
        buf_putc(&csv->text, ',');
    csv->is_in_row = true;
}

/* Beyond ASCII this knows the common alphabets, and the scripts of China and Korea. Signs such as
 * the euro's and the full-width "=" are in other ranges. */
static bool starts_with_letter(const char *text)
{
    unsigned char first = (unsigned char)*text;
    return isalpha(first) || (first >= 0xc3 && first <= 0xd7) || (first >= 0xe4 && first <= 0xed);
}

static bool is_start_of_any(const char *word, size_t size, const char *const *names)
{
    while (*names && strncasecmp(word, *names, size) != 0)
        names++;
    return *names != NULL;
}

/* Such as "true", "mar-1", "SEPT2" or "Mon 5 Jan 2026". */
static bool is_word_with_value(const char *text)
{
    static const char *const truths[] = {"true", "false", NULL};
    static const char *const dates[] = {
        "january",   "february",  "march",   "april",    "may",      "june",   "july",
        "august",    "september", "october", "november", "december", "monday", "tuesday",
        "wednesday", "thursday",  "friday",  "saturday", "sunday",   NULL};
    size_t size = 0;
    while (isalpha((unsigned char)text[size]))
        size++;
    if (size < 3)
        return false;
    if (strpbrk(text, "0123456789"))
        return is_start_of_any(text, size, dates);
    return !text[size + strspn(text + size, " ")] && is_start_of_any(text, size, truths);
}

static bool stays_text(const char *text)
{
    if (*text == '(')
        return starts_with_letter(text + 1);
    return !*text || (starts_with_letter(text) && !is_word_with_value(text));
}

void csv_add_text(struct csv *csv, const char *text)
{
    struct buf clean = {0};
    text_escape(&clean, text, strlen(text));
    begin_cell(csv);
    buf_puts(&csv->text, stays_text(buf_text(&clean)) ? "\"" : "\"'");
    for (const char *at = buf_text(&clean); *at; at++) {
        if (*at == '"')
            buf_putc(&csv->text, '"');
        buf_putc(&csv->text, *at);
    }
    buf_putc(&csv->text, '"');
    buf_release(&clean);
}

void csv_add_value(struct csv *csv, const char *format, ...)
{
    char value[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    begin_cell(csv);
    buf_puts(&csv->text, value);
}

void csv_end_row(struct csv *csv)
{
    buf_puts(&csv->text, "\r\n");
    csv->is_in_row = false;
}

/* Excel needs the mark to read UTF-8. Scripts often do not expect it, so ASCII goes without. */
void csv_finish(struct csv *csv, struct buf *out)
{
    if (utf8_length(buf_text(&csv->text)) != csv->text.size)
        buf_puts(out, BYTE_ORDER_MARK);
    buf_puts(out, buf_text(&csv->text));
    buf_release(&csv->text);
}
