/* Redacts text that arrives in pieces. What comes out is what secrets_redact makes of the whole
 * text, wherever the pieces were cut. Only an end that may be the start of a secret has to wait. */
#pragma once
#include "base/buf.h"

struct secret_stream {
    struct buf held, redacted; /* the same bytes, as they came and as they will go out */
    size_t to_drop;            /* bytes after a gap, which may be the rest of a secret */
    uint64_t offset;           /* of the first held byte in the whole text */
};

/* Takes valid UTF-8, and adds what can be shown now to `out`. That ends at stream->offset. */
void secret_stream_add(struct secret_stream *stream, struct buf *out, const char *bytes,
                       size_t size);
/* Says that `size` bytes are missing here. The bytes on both sides that could be part of a secret
 * are dropped too. */
void secret_stream_skip(struct secret_stream *stream, uint64_t size);
/* Adds what is held, because the text has ended. */
void secret_stream_end(struct secret_stream *stream, struct buf *out);
/* Leaves the struct zeroed. */
void secret_stream_release(struct secret_stream *stream);
