/* Framing: how a reply's bytes are split into the JSON events that a dialect reads. */
#pragma once
#include "actors/model/aws_stream.h"
#include "base/sse.h"

enum framing { FRAMING_SSE, FRAMING_AWS_STREAM, FRAMING_COUNT };

/* A zeroed decoder reads server-sent events. */
struct decoder {
    enum framing framing;
    union {
        struct sse sse;
        struct aws_stream aws_stream;
    };
};

/* Accepts input in pieces of any size, and calls `each` for every complete event. */
void decoder_feed(struct decoder *decoder, const char *bytes, size_t size, sse_function *each,
                  void *context);
/* Call this at the end of the stream, to deliver a last event that has no terminator. */
void decoder_flush(struct decoder *decoder, sse_function *each, void *context);
void decoder_release(struct decoder *decoder);
