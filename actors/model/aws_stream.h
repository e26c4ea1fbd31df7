/* AWS's binary event stream, as Bedrock sends it. Each "chunk" message gives the event inside it.
 * An exception message or a corrupt one gives an event of type "error", as Anthropic words them. */
#pragma once
#include "base/sse.h"

#define AWS_STREAM_MESSAGE_MAX (24 * MIB)

struct aws_stream {
    struct buf message; /* the part of the next message that has arrived */
    bool started;       /* a valid message has been read */
    bool stopped;       /* message boundaries are lost, so the rest is ignored */
};

void aws_stream_feed(struct aws_stream *stream, const char *bytes, size_t size, sse_function *each,
                     void *context);
void aws_stream_release(struct aws_stream *stream);
