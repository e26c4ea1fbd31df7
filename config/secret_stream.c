#include "config/secret_stream.h"

#include "base/text.h"
#include "config/secret_cache.h"

static void pass_on(struct secret_stream *stream, struct buf *out, size_t size)
{
    const char *text = buf_text(&stream->redacted);
    size_t dropped = MIN(stream->to_drop, size);
    stream->to_drop -= dropped;
    while (dropped < size && utf8_floor(text, dropped) != dropped)
        dropped++;
    buf_add(out, text + dropped, size - dropped);
    buf_drop_front(&stream->held, size);
    buf_drop_front(&stream->redacted, size);
    stream->offset += size;
}

void secret_stream_add(struct secret_stream *stream, struct buf *out, const char *bytes,
                       size_t size)
{
    struct buf *held = &stream->held, *redacted = &stream->redacted;
    buf_add(held, bytes, size);
    char *now = xmemdup(buf_text(held), held->size);
    secrets_redact(now, held->size);
    /* A secret that began in bytes which have gone out stays redacted. */
    for (size_t i = 0; i < redacted->size; i++)
        if (now[i] == '*')
            redacted->data[i] = '*';
    buf_add(redacted, now + redacted->size, size);
    free(now);
    size_t ready = held->size - secrets_possible_start(buf_text(held), held->size);
    pass_on(stream, out, utf8_floor(buf_text(held), ready));
}

void secret_stream_skip(struct secret_stream *stream, uint64_t size)
{
    uint64_t offset = stream->offset + stream->held.size + size;
    secret_stream_release(stream);
    stream->offset = offset;
    stream->to_drop = secrets_max_length();
}

void secret_stream_end(struct secret_stream *stream, struct buf *out)
{
    pass_on(stream, out, stream->held.size);
}

void secret_stream_release(struct secret_stream *stream)
{
    buf_release(&stream->held);
    buf_release(&stream->redacted);
    *stream = (struct secret_stream){0};
}
