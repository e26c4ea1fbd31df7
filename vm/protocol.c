#include "vm/protocol.h"

#include <endian.h>

size_t frame_begin(struct buf *out, enum frame_type type, uint32_t stream, uint32_t epoch)
{
    uint32_t header[] = {0, htole32(type), htole32(stream), htole32(epoch)};
    buf_add(out, header, sizeof header);
    return out->size - sizeof header;
}

void frame_end(struct buf *out, size_t mark)
{
    uint32_t size = htole32((uint32_t)(out->size - mark - FRAME_HEADER));
    memcpy(out->data + mark, &size, sizeof size);
}

void frame_put_number(struct buf *out, uint64_t number)
{
    number = htole64(number);
    buf_add(out, &number, sizeof number);
}

void frame_put_bytes(struct buf *out, const void *bytes, size_t size)
{
    frame_put_number(out, size);
    buf_add(out, bytes, size);
}

void frame_put_text(struct buf *out, const char *text)
{
    frame_put_bytes(out, text, text ? strlen(text) : 0);
}

void frame_put_list(struct buf *out, const struct list *list)
{
    frame_put_number(out, list->count);
    for (size_t i = 0; i < list->count; i++)
        frame_put_text(out, list->items[i]);
}

void frame_put_file(struct buf *out, const char *path, uint32_t mode, unsigned flags,
                    const void *bytes, size_t size)
{
    frame_put_text(out, path);
    frame_put_number(out, mode);
    frame_put_number(out, flags);
    frame_put_bytes(out, bytes, size);
}

long frame_parse(const char *bytes, size_t size, struct frame *frame)
{
    uint32_t header[4];
    if (size < sizeof header)
        return 0;
    memcpy(header, bytes, sizeof header);
    size_t body = le32toh(header[0]);
    if (body > MAX_FRAME)
        return -1;
    if (size - sizeof header < body)
        return 0;
    *frame = (struct frame){.type = le32toh(header[1]),
                            .stream = le32toh(header[2]),
                            .epoch = le32toh(header[3]),
                            .at = bytes + sizeof header,
                            .end = bytes + sizeof header + body};
    return (long)(sizeof header + body);
}

/* Returns the next `size` bytes of the frame, or NULL if it has fewer or is already broken. */
static const char *consume(struct frame *frame, uint64_t size)
{
    frame->broken |= size > (uint64_t)(frame->end - frame->at);
    if (frame->broken)
        return NULL;
    frame->at += size;
    return frame->at - size;
}

uint64_t frame_number(struct frame *frame)
{
    uint64_t number = 0;
    const char *bytes = consume(frame, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return le64toh(number);
}

const char *frame_bytes(struct frame *frame, size_t *size)
{
    uint64_t claimed = frame_number(frame);
    const char *bytes = consume(frame, claimed);
    *size = bytes ? claimed : 0;
    return bytes ? bytes : "";
}

char *frame_text(struct frame *frame)
{
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    frame->broken |= memchr(bytes, '\0', size) != NULL;
    return xmemdup(bytes, size);
}

void frame_list(struct frame *frame, struct list *list, size_t max)
{
    uint64_t count = frame_number(frame);
    frame->broken |= count > max;
    for (; count && !frame->broken; count--)
        list_take(list, frame_text(frame));
}
