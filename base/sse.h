/* A parser for server-sent events that accepts input in chunks of any size. It ignores event
 * ids. */
#pragma once
#include "base/buf.h"

struct sse {
    struct buf line, data;
    struct buf name; /* the name of the event that is being passed to the callback */
    bool after_cr;
};

typedef void sse_function(void *context, const char *data, size_t size);

void sse_feed(struct sse *sse, const char *bytes, size_t size, sse_function *each, void *context);
/* Call this when the stream ends. It delivers a last event that has no blank line after it. */
void sse_flush(struct sse *sse, sse_function *each, void *context);
void sse_release(struct sse *sse);
