#include "actors/broker/http_reader.h"

#include <strings.h>

#define MAX_HEAD (80 * KIB)
#define MAX_HEADERS 256
#define TOKEN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

void http_reader_release(struct http_reader *reader)
{
    for (size_t i = 0; i < reader->count; i++) {
        buf_release(&reader->headers[i].name);
        buf_release(&reader->headers[i].value);
    }
    free(reader->headers);
    buf_release(&reader->line);
    buf_release(&reader->head);
    *reader = (struct http_reader){0};
}

static void add_original(struct http_reader *reader, struct buf *to, const char *at, size_t size)
{
    buf_add(to, reader->original + (at - reader->parsed), size);
}

static int on_line(llhttp_t *parser, const char *at, size_t size)
{
    struct http_reader *reader = parser->data;
    add_original(reader, &reader->line, at, size);
    return 0;
}

/* Trailers arrive through this callback too, and are dropped. */
static int on_name(llhttp_t *parser, const char *at, size_t size)
{
    struct http_reader *reader = parser->data;
    if (reader->stage != READING_HEAD)
        return 0;
    if (!reader->in_name)
        *PUSH(reader->headers, reader->count) = (struct header){0};
    reader->in_name = true;
    add_original(reader, &reader->headers[reader->count - 1].name, at, size);
    return reader->count > MAX_HEADERS ? HPE_USER : 0;
}

static int on_value(llhttp_t *parser, const char *at, size_t size)
{
    struct http_reader *reader = parser->data;
    reader->in_name = false;
    if (reader->stage == READING_HEAD && reader->count)
        add_original(reader, &reader->headers[reader->count - 1].value, at, size);
    return 0;
}

static bool has_control(const struct buf *text, bool allows_tab)
{
    for (size_t i = 0; i < text->size; i++)
        if ((uint8_t)text->data[i] < ' ' && !(allows_tab && text->data[i] == '\t'))
            return true;
    return false;
}

/* Rejects what llhttp accepts but servers interpret differently, which could be used to
 * smuggle a request. */
static bool is_unambiguous(struct http_reader *reader)
{
    size_t codings = 0;
    for (size_t i = 0; i < reader->count; i++) {
        struct header *header = &reader->headers[i];
        if (strspn(buf_text(&header->name), TOKEN) != header->name.size || !header->name.size ||
            has_control(&header->value, true))
            return false;
        buf_trim(&header->value);
        if (header_is(header, "Transfer-Encoding"))
            codings += strcasecmp(buf_text(&header->value), "chunked") ? 2 : 1;
    }
    return codings == reader->is_chunked && reader->parser.http_major == 1 &&
           reader->parser.http_minor <= 1 &&
           (reader->parser.type == HTTP_REQUEST || reader->parser.status_code >= 100) &&
           !(reader->is_chunked && (reader->has_length || !reader->parser.http_minor)) &&
           !has_control(&reader->line, reader->parser.type == HTTP_RESPONSE);
}

/* Checks that a request is HTTP and not RTSP, that its lines end in CRLF, and that none is folded.
 * A response may be lax about the last two, as some servers are. */
static bool has_plain_lines(const struct buf *head)
{
    const char *start = head->data + strspn(head->data, "\r\n");
    for (const char *end = start; (end = strchr(end, '\n')); end++)
        if (end[-1] != '\r' || end[1] == ' ' || end[1] == '\t')
            return false;
    return memmem(start, strcspn(start, "\r"), " HTTP/1.", strlen(" HTTP/1."));
}

static int on_head(llhttp_t *parser)
{
    struct http_reader *reader = parser->data;
    unsigned status = parser->status_code;
    bool is_response = parser->type == HTTP_RESPONSE;
    reader->is_chunked = parser->flags & F_CHUNKED;
    reader->has_length = parser->flags & F_CONTENT_LENGTH;
    reader->length = parser->content_length;
    reader->has_no_body =
        is_response && (reader->answers_head || status < 200 || status == 204 || status == 304);
    parser->flags |= reader->has_no_body ? F_SKIPBODY : 0;
    reader->keeps_alive = llhttp_should_keep_alive(parser);
    bool may_have_body = reader->has_length ? reader->length : reader->is_chunked || is_response;
    reader->stage = may_have_body && !reader->has_no_body ? READING_BODY : READING_DONE;
    return HPE_PAUSED;
}

static int on_body(llhttp_t *parser, const char *at, size_t size)
{
    buf_add(((struct http_reader *)parser->data)->body, at, size);
    return 0;
}

/* Only trailers follow the last chunk. */
static int on_chunk(llhttp_t *parser)
{
    struct http_reader *reader = parser->data;
    reader->chunk_left = parser->content_length ? parser->content_length : UINT64_MAX;
    return 0;
}

static int on_end(llhttp_t *parser)
{
    ((struct http_reader *)parser->data)->stage = READING_DONE;
    return HPE_PAUSED;
}

void http_reader_start(struct http_reader *reader, llhttp_type_t type)
{
    static const llhttp_settings_t callbacks = {.on_url = on_line,
                                                .on_status = on_line,
                                                .on_header_field = on_name,
                                                .on_header_value = on_value,
                                                .on_headers_complete = on_head,
                                                .on_chunk_header = on_chunk,
                                                .on_body = on_body,
                                                .on_message_complete = on_end};
    http_reader_release(reader);
    llhttp_init(&reader->parser, type, &callbacks);
    llhttp_set_lenient_headers(&reader->parser, type == HTTP_RESPONSE);
    reader->parser.data = reader;
}

static int fail(const char *problem, struct error *err)
{
    return error_set(err, ERR_USAGE, NULL, "this is not valid HTTP/1: %s", problem);
}

/* Parses up to the end of the current stage, and reduces `size` to what that took. */
static int parse(struct http_reader *reader, const char *bytes, size_t *size, struct error *err)
{
    llhttp_t *parser = &reader->parser;
    llhttp_errno_t code = llhttp_execute(parser, bytes, *size);
    if (code == HPE_OK)
        return 0;
    if (code != HPE_PAUSED)
        return fail(code == HPE_USER ? "too many headers" : llhttp_get_error_reason(parser), err);
    *size = (size_t)(llhttp_get_error_pos(parser) - bytes);
    llhttp_resume(parser);
    return 0;
}

/* Clients such as curl leave UTF-8 in a URL unescaped, which strict llhttp refuses. So it parses a
 * copy with a neutral character for each such byte, and the callbacks keep the original. */
static int feed_head(struct http_reader *reader, struct buf *in, struct error *err)
{
    char copy[4 * KIB];
    while (in->size && reader->stage == READING_HEAD) {
        size_t size = MIN(in->size, sizeof copy);
        for (size_t i = 0; i < size; i++)
            copy[i] = (char)(in->data[i] & 0x80 ? '~' : in->data[i]);
        reader->parsed = copy;
        reader->original = in->data;
        int result = parse(reader, copy, &size, err);
        reader->parsed = NULL;
        if (result < 0)
            return -1;
        buf_add(&reader->head, in->data, size);
        buf_drop_front(in, size);
        if (reader->head.size > MAX_HEAD)
            return fail("its head is larger than 80 KiB", err);
    }
    if (reader->stage == READING_HEAD)
        return 0;
    if (!is_unambiguous(reader))
        return fail("its head is ambiguous", err);
    if (reader->parser.type == HTTP_REQUEST && !has_plain_lines(&reader->head))
        return fail("it is another protocol, or a line is folded or does not end in CRLF", err);
    return 0;
}

/* Some servers pad a chunk's size with spaces, which this llhttp refuses. So it does not get what
 * follows the size on that line. Reduces `size` to what was used. */
static int parse_lax_chunks(struct http_reader *reader, const char *bytes, size_t *size,
                            struct error *err)
{
    size_t at = 0;
    while (at < *size && reader->stage == READING_BODY) {
        size_t step = 1;
        if (reader->chunk_left) {
            step = (size_t)MIN(reader->chunk_left, *size - at);
            reader->chunk_left -= step;
        } else if (bytes[at] && strchr(" \t;\r\n", bytes[at])) {
            reader->is_past_size = bytes[at] != '\r' && bytes[at] != '\n';
        }
        if (!reader->is_past_size && parse(reader, bytes + at, &step, err) < 0)
            return -1;
        at += step;
    }
    *size = at;
    return 0;
}

int http_reader_feed(struct http_reader *reader, struct buf *in, struct buf *body,
                     struct error *err)
{
    size_t size = in->size;
    if (!size || reader->stage == READING_DONE)
        return 0;
    if (reader->stage == READING_HEAD)
        return feed_head(reader, in, err);
    reader->body = body;
    bool is_lax = reader->is_chunked && reader->parser.type == HTTP_RESPONSE;
    int result = is_lax ? parse_lax_chunks(reader, in->data, &size, err)
                        : parse(reader, in->data, &size, err);
    if (result < 0)
        return -1;
    buf_drop_front(in, size);
    return 0;
}

bool http_reader_finish(struct http_reader *reader)
{
    if (reader->stage == READING_BODY && !reader->is_chunked && !reader->has_length)
        reader->stage = READING_DONE;
    return reader->stage == READING_DONE;
}

bool header_is(const struct header *header, const char *name)
{
    return !strcasecmp(buf_text(&header->name), name);
}

bool header_is_hop_by_hop(const struct header *header)
{
    static const char *const own[] = {"Connection",
                                      "Keep-Alive",
                                      "Proxy-Connection",
                                      "Proxy-Authorization",
                                      "Proxy-Authenticate",
                                      "TE",
                                      "Trailer",
                                      "Transfer-Encoding",
                                      "Content-Length",
                                      "Upgrade",
                                      "HTTP2-Settings",
                                      "Host",
                                      "Alt-Svc"};
    for (size_t i = 0; i < COUNT(own); i++)
        if (header_is(header, own[i]))
            return true;
    return false;
}

const char *http_reader_header(const struct http_reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->count; i++)
        if (header_is(&reader->headers[i], name))
            return buf_text(&reader->headers[i].value);
    return NULL;
}

void http_reader_write_framing(const struct http_reader *reader, bool closes, struct buf *out)
{
    if (reader->is_chunked)
        buf_puts(out, "Transfer-Encoding: chunked\r\n");
    if (reader->has_length)
        buf_printf(out, "Content-Length: %llu\r\n", (unsigned long long)reader->length);
    buf_puts(out, closes ? "Connection: close\r\n\r\n" : "\r\n");
}

void http_reader_write_body(const struct http_reader *reader, const char *bytes, size_t size,
                            struct buf *out)
{
    bool in_chunks = reader->is_chunked && !reader->has_no_body;
    if (in_chunks && size)
        buf_printf(out, "%zx\r\n", size);
    buf_add(out, bytes, size);
    if (in_chunks && size)
        buf_puts(out, "\r\n");
    if (in_chunks && reader->stage == READING_DONE)
        buf_puts(out, "0\r\n\r\n");
}
