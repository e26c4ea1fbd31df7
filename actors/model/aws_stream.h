/* Decodes AWS's binary event stream, as Bedrock sends it. Each "chunk" message yields the JSON
 * event inside it. An exception or a corrupt message yields an "error" event in Anthropic's
 * format. */
#pragma once
#include "base/sse.h"

#define MAX_AWS_STREAM_MESSAGE (24 * MIB)

struct aws_stream {
    struct buf message; /* the part of the next message that has arrived */
    bool started;       /* a valid message has been read */
    bool stopped;       /* message boundaries are lost, so the rest is ignored */
};

/* Accepts input in pieces of any size, and calls `each` for every complete event. */
void aws_stream_feed(struct aws_stream *stream, const char *bytes, size_t size, sse_function *each,
                     void *context);
void aws_stream_release(struct aws_stream *stream);
