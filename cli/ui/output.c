/* Exit codes, and printing to stdout and stderr with invisible characters escaped. */
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/visible.h"
#include "cli/command.h"

int exit_code_of_status(enum job_status status)
{
    switch (status) {
    case JOB_DONE:
        return EXIT_DONE;
    case JOB_LIMIT:
        return EXIT_LIMIT;
    case JOB_CHECK_FAILED:
        return EXIT_CHECK_FAILED;
    case JOB_QUEUED:
    case JOB_PARKED:
        return EXIT_PARKED;
    case JOB_CANCELLED:
        return EXIT_CANCELLED;
    case JOB_RUNNING:
    case JOB_FAILED:
    case JOB_UNKNOWN:
        break;
    }
    return EXIT_FAILED;
}

int exit_code_of_error(const struct error *err)
{
    switch (err->kind) {
    case ERR_USAGE:
    case ERR_BUSY:
    case ERR_AMBIGUOUS:
        return EXIT_USAGE;
    case ERR_UNAVAILABLE:
    case ERR_QUOTA:
        return EXIT_PARKED;
    case ERR_CONFLICT:
        return EXIT_CONFLICT;
    case ERR_CANCELLED:
        return EXIT_CANCELLED;
    default:
        return EXIT_FAILED;
    }
}

void print_exactly(struct buf *text)
{
    fwrite(buf_text(text), 1, text->size, stdout);
    buf_release(text);
}

void print_buf(struct buf *text)
{
    struct buf shown = {0};
    visible_add(&shown, text->data, text->size);
    buf_release(text);
    print_exactly(&shown);
}

void print_text(FILE *to, const char *format, ...)
{
    struct buf shown = {0};
    char *text;
    va_list values;
    va_start(values, format);
    if (vasprintf(&text, format, values) >= 0) {
        visible_text(&shown, text);
        free(text);
    }
    va_end(values);
    fputs(buf_text(&shown), to);
    buf_release(&shown);
}

void print_member(const cJSON *object, const char *key, const char *after)
{
    struct buf text = {0};
    const char *value = json_string(object, key, "");
    text_escape(&text, value, strlen(value));
    buf_puts(&text, after);
    print_buf(&text);
}

void print_json(const cJSON *value)
{
    struct buf text = {0};
    json_print(&text, value);
    buf_putc(&text, '\n');
    print_exactly(&text);
}

void print_error(const struct error *err)
{
    struct buf text = {0};
    visible_text(&text, err->cause);
    buf_end_line(&text);
    visible_text(&text, err->remedy);
    buf_end_line(&text);
    fprintf(stderr, "reins: %s", buf_text(&text));
    buf_release(&text);
}
