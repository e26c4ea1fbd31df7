#include "base/sse.h"

static void end_line(struct sse *sse, sse_function *each, void *context)
{
    const char *line = buf_text(&sse->line);
    size_t skip = starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
    if (starts_with(line + skip, "data:")) {
        skip += strlen("data:");
        skip += line[skip] == ' ';
        buf_puts(&sse->data, sse->data.size ? "\n" : "");
        buf_add(&sse->data, line + skip, sse->line.size - skip);
    } else if (starts_with(line + skip, "event:")) {
        skip += strlen("event:");
        buf_resize(&sse->name, 0);
        buf_puts(&sse->name, line + skip + (line[skip] == ' '));
    } else if (!sse->line.size) {
        if (sse->data.size)
            each(context, sse->data.data, sse->data.size);
        buf_resize(&sse->data, 0);
        buf_resize(&sse->name, 0);
    }
    buf_resize(&sse->line, 0);
}

void sse_feed(struct sse *sse, const char *bytes, size_t size, sse_function *each, void *context)
{
    for (const char *end = bytes + size; bytes < end;) {
        bytes += sse->after_cr && *bytes == '\n';
        const char *stop = bytes;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        buf_add(&sse->line, bytes, (size_t)(stop - bytes));
        sse->after_cr = stop < end && *stop == '\r';
        if (stop == end)
            return;
        end_line(sse, each, context);
        bytes = stop + 1;
    }
}

void sse_flush(struct sse *sse, sse_function *each, void *context)
{
    end_line(sse, each, context);
    end_line(sse, each, context);
}

void sse_release(struct sse *sse)
{
    buf_release(&sse->line);
    buf_release(&sse->data);
    buf_release(&sse->name);
}
