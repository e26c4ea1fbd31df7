/* Server-sent events, read from pieces of any size. Their ids do not matter here. */
#pragma once
#include "base/buf.h"

struct sse {
    struct buf line, data;
    struct buf name; /* of the event whose data is being given */
    bool after_cr;
};

typedef void sse_function(void *context, const char *data, size_t size);

void sse_feed(struct sse *sse, const char *bytes, size_t size, sse_function *each, void *context);
/* At the stream's end: gives the last event, if its blank line is missing. */
void sse_flush(struct sse *sse, sse_function *each, void *context);
void sse_release(struct sse *sse);
