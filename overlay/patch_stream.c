#include "overlay/patch_stream.h"

/* As in base/hash.c, the low-level calls skip OpenSSL 3's provider set-up. */
#define OPENSSL_SUPPRESS_DEPRECATED
#define ZLIB_CONST
#include <openssl/sha.h>
#include <zlib.h>

#include "base/map.h"
#include "overlay/blob_writer.h"
#include "overlay/compression.h"

#define FLUSH_BYTES MIB
#define BYTES_PER_LINE 52
#define MAX_INSERT 127
#define COPY_BYTES 8

struct surveyed_chunk {
    struct hash hash;
    size_t offset, size;
};

int patch_output_flush(struct patch_output *out, size_t min_size, struct error *err)
{
    if (!out->write || out->text->size < min_size)
        return 0;
    int result = out->write(out->context, out->text, err);
    buf_resize(out->text, 0);
    return result;
}

/* A reader, and the bytes that it has returned but that have not been used. */
struct cursor {
    struct blob_reader *reader;
    struct buf window;
    size_t at;
};

static int cursor_open(struct cursor *cursor, const struct entry *entry, struct blobs *blobs,
                       struct error *err)
{
    *cursor = (struct cursor){.reader = entry ? blobs_open(blobs, &entry->hash, entry->size, err)
                                              : blob_reader_of_buf(&(struct buf){0})};
    return cursor->reader ? 0 : -1;
}

/* Returns the size of the next chunk and points *bytes at it, or 0 at the end, or -1. */
static long cursor_next(struct cursor *cursor, const char **bytes, struct error *err)
{
    if (cursor->window.size - cursor->at < MAX_CHUNK) {
        buf_drop_front(&cursor->window, cursor->at);
        cursor->at = 0;
        if (blob_reader_fill(cursor->reader, &cursor->window, MAX_CHUNK, err) < 0)
            return -1;
    }
    *bytes = buf_text(&cursor->window) + cursor->at;
    size_t size = blob_chunk_size(*bytes, cursor->window.size - cursor->at);
    cursor->at += size;
    return (long)size;
}

static void cursor_close(struct cursor *cursor)
{
    blob_reader_close(cursor->reader);
    buf_release(&cursor->window);
}

static size_t count_newlines(const char *bytes, size_t size)
{
    size_t count = 0;
    for (const char *end = bytes + size; (bytes = memchr(bytes, '\n', (size_t)(end - bytes)));
         bytes++)
        count++;
    return count;
}

static int survey_chunks(struct file_survey *survey, struct cursor *cursor, SHA_CTX *id,
                         struct error *err)
{
    const char *bytes;
    bool has_open_line = false;
    long got;
    for (size_t offset = 0; (got = cursor_next(cursor, &bytes, err)) > 0; offset += (size_t)got) {
        size_t size = (size_t)got;
        SHA1_Update(id, bytes, size);
        *PUSH(survey->chunks, survey->chunk_count) =
            (struct surveyed_chunk){hash_of(bytes, size), offset, size};
        survey->lines += count_newlines(bytes, size);
        has_open_line = bytes[size - 1] != '\n';
    }
    survey->lines += has_open_line;
    return (int)got;
}

int file_survey_read(struct file_survey *survey, const struct entry *entry, struct blobs *blobs,
                     struct error *err)
{
    struct cursor cursor;
    *survey = (struct file_survey){.entry = entry};
    memset(survey->id, '0', sizeof survey->id - 1);
    if (!entry)
        return 0;
    if (cursor_open(&cursor, entry, blobs, err) < 0)
        return -1;
    SHA_CTX context;
    unsigned char digest[SHA_DIGEST_LENGTH];
    char *header = xformat("blob %u", entry->size);
    SHA1_Init(&context);
    SHA1_Update(&context, header, strlen(header) + 1);
    int result = survey_chunks(survey, &cursor, &context, err);
    SHA1_Final(digest, &context);
    buf_hex(&(struct buf){.data = survey->id, .capacity = sizeof survey->id}, digest,
            sizeof digest);
    cursor_close(&cursor);
    free(header);
    return result;
}

void file_survey_release(struct file_survey *survey)
{
    free(survey->chunks);
    *survey = (struct file_survey){0};
}

/* *is_in_line says whether the last line that was written is still incomplete. */
static void add_lines(struct buf *text, char sign, const char *bytes, size_t size, bool *is_in_line)
{
    for (const char *end = bytes + size, *next; bytes < end; bytes = next) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        next = newline ? newline + 1 : end;
        if (!*is_in_line)
            buf_putc(text, sign);
        buf_add(text, bytes, (size_t)(next - bytes));
        *is_in_line = !newline;
    }
}

int patch_stream_lines(struct patch_output *out, const struct file_survey *file, char sign,
                       struct blobs *blobs, struct error *err)
{
    struct cursor cursor;
    if (cursor_open(&cursor, file->entry, blobs, err) < 0)
        return -1;
    char *range = file->lines == 1 ? xstrdup("1") : xformat("1,%zu", file->lines);
    buf_printf(out->text, sign == '+' ? "@@ -0,0 +%s @@\n" : "@@ -%s +0,0 @@\n", range);
    free(range);
    const char *bytes;
    bool is_in_line = false;
    long got = 1;
    while (got > 0 && (got = cursor_next(&cursor, &bytes, err)) > 0) {
        add_lines(out->text, sign, bytes, (size_t)got, &is_in_line);
        if (patch_output_flush(out, FLUSH_BYTES, err) < 0)
            got = -1;
    }
    if (is_in_line)
        buf_puts(out->text, "\n\\ No newline at end of file\n");
    cursor_close(&cursor);
    return (int)got;
}

/* A line of a binary hunk is a letter for its number of bytes, and then five digits for every four
 * bytes. */
static void add_base85_line(struct buf *text, const char *bytes, size_t size)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "!#$%&()*+-;<=>?@^_`{|}~";
    uint8_t padded[BYTES_PER_LINE] = {0};
    char line[BYTES_PER_LINE / 4 * 5 + 2], *to = line;
    memcpy(padded, bytes, size);
    *to++ = (char)(size <= 26 ? 'A' + size - 1 : 'a' + size - 27);
    for (const uint8_t *at = padded; at < padded + size; at += 4, to += 5) {
        uint32_t group = (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
        for (int i = 4; i >= 0; i--, group /= 85)
            to[i] = digits[group % 85];
    }
    *to++ = '\n';
    buf_add(text, line, (size_t)(to - line));
}

/* Deflates bytes, and writes them as the lines of a binary hunk. */
struct encoder {
    struct buf *text;
    struct buf packed; /* less than a line, between calls */
    z_stream stream;
};

static void encode(struct encoder *e, const char *bytes, size_t size, bool is_last)
{
    e->stream.next_in = (const Bytef *)bytes;
    e->stream.avail_in = (uInt)size;
    do {
        e->stream.next_out = (Bytef *)buf_reserve(&e->packed, MAX_CHUNK);
        e->stream.avail_out = MAX_CHUNK;
        deflate(&e->stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        buf_resize(&e->packed, e->packed.size + MAX_CHUNK - e->stream.avail_out);
    } while (!e->stream.avail_out);
    size_t at = 0;
    while (e->packed.size - at >= (is_last ? 1 : BYTES_PER_LINE)) {
        size_t step = MIN(e->packed.size - at, BYTES_PER_LINE);
        add_base85_line(e->text, e->packed.data + at, step);
        at += step;
    }
    buf_drop_front(&e->packed, at);
}

static size_t size_of(const struct file_survey *file)
{
    return file->entry ? file->entry->size : 0;
}

/* git's delta format: the two sizes, then instructions that copy from the old version or insert
 * new bytes. */
struct delta {
    struct map sources; /* the old version's chunks, by hash */
    struct buf header;
    size_t size;
};

static void add_delta_size(struct buf *out, size_t size)
{
    for (; size >= 0x80; size >>= 7)
        buf_putc(out, (int)(0x80 | (size & 0x7f)));
    buf_putc(out, (int)size);
}

static const struct surveyed_chunk *source_of(const struct delta *delta,
                                              const struct surveyed_chunk *chunk)
{
    return map_get(&delta->sources, hash_hex(&chunk->hash).text);
}

static void plan_delta(struct delta *delta, const struct file_survey *from,
                       const struct file_survey *to)
{
    for (size_t i = 0; i < from->chunk_count; i++)
        map_put(&delta->sources, hash_hex(&from->chunks[i].hash).text, &from->chunks[i]);
    add_delta_size(&delta->header, size_of(from));
    add_delta_size(&delta->header, size_of(to));
    delta->size = delta->header.size;
    for (size_t i = 0; i < to->chunk_count; i++) {
        size_t size = to->chunks[i].size;
        if (source_of(delta, &to->chunks[i]))
            delta->size += COPY_BYTES;
        else
            delta->size += size + (size + MAX_INSERT - 1) / MAX_INSERT;
    }
}

static void encode_instructions(struct encoder *e, const struct surveyed_chunk *source,
                                const char *bytes, size_t size)
{
    struct buf out = {0};
    if (source) {
        /* The first byte says that four bytes of offset and three of size follow. */
        uint64_t copy = 0xff | (uint64_t)source->offset << 8 | (uint64_t)size << 40;
        for (int i = 0; i < COPY_BYTES; i++)
            buf_putc(&out, (uint8_t)(copy >> 8 * i));
    } else {
        for (size_t at = 0; at < size; at += MAX_INSERT) {
            buf_putc(&out, (int)MIN(size - at, MAX_INSERT));
            buf_add(&out, bytes + at, MIN(size - at, MAX_INSERT));
        }
    }
    encode(e, out.data, out.size, false);
    buf_release(&out);
}

/* Without `delta`, the content itself is encoded. */
static int encode_file(struct encoder *e, struct patch_output *out, const struct file_survey *file,
                       const struct delta *delta, struct blobs *blobs, struct error *err)
{
    struct cursor cursor;
    int result = cursor_open(&cursor, file->entry, blobs, err);
    if (delta)
        encode(e, delta->header.data, delta->header.size, false);
    for (size_t i = 0; result == 0 && i < file->chunk_count; i++) {
        const char *bytes = "";
        long got = cursor_next(&cursor, &bytes, err);
        if (got >= 0 && delta)
            encode_instructions(e, source_of(delta, &file->chunks[i]), bytes, (size_t)got);
        else if (got >= 0)
            encode(e, bytes, (size_t)got, false);
        result = got < 0 ? -1 : patch_output_flush(out, FLUSH_BYTES, err);
    }
    encode(e, "", 0, true);
    cursor_close(&cursor);
    return result;
}

int patch_stream_binary(struct patch_output *out, const struct file_survey *from,
                        const struct file_survey *to, struct blobs *blobs, struct error *err)
{
    struct encoder e = {.text = out->text};
    if (deflateInit(&e.stream, to->entry ? compression_level(blobs, to->entry) : 1) != Z_OK)
        return error_set(err, ERR_FAILED, NULL, "cannot make a patch: zlib did not start");
    struct delta delta = {0};
    plan_delta(&delta, from, to);
    bool is_delta = delta.size < size_of(to);
    buf_printf(out->text, "%s %zu\n", is_delta ? "delta" : "literal", MIN(delta.size, size_of(to)));
    int result = encode_file(&e, out, to, is_delta ? &delta : NULL, blobs, err);
    buf_putc(out->text, '\n');
    deflateEnd(&e.stream);
    buf_release(&e.packed);
    buf_release(&delta.header);
    map_release(&delta.sources, NULL);
    return result;
}
