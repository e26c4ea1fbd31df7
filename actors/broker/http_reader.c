#include "actors/broker/http_reader.h"

#include <strings.h>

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
    *reader = (struct http_reader){0};
}

void http_reader_start(struct http_reader *reader, enum http_parser_type type)
{
    http_reader_release(reader);
    http_parser_init(&reader->parser, type);
    reader->parser.data = reader;
}

static int on_line(http_parser *parser, const char *at, size_t size)
{
    buf_add(&((struct http_reader *)parser->data)->line, at, size);
    return 0;
}

/* Trailers arrive through this callback too, and are dropped. */
static int on_name(http_parser *parser, const char *at, size_t size)
{
    struct http_reader *reader = parser->data;
    if (reader->stage != READING_HEAD)
        return 0;
    if (!reader->in_name)
        *PUSH(reader->headers, reader->count) = (struct header){0};
    reader->in_name = true;
    buf_add(&reader->headers[reader->count - 1].name, at, size);
    return reader->count > MAX_HEADERS;
}

static int on_value(http_parser *parser, const char *at, size_t size)
{
    struct http_reader *reader = parser->data;
    reader->in_name = false;
    if (reader->stage == READING_HEAD && reader->count)
        buf_add(&reader->headers[reader->count - 1].value, at, size);
    return 0;
}

static bool has_control(const struct buf *text, bool allows_tab)
{
    for (size_t i = 0; i < text->size; i++)
        if ((uint8_t)text->data[i] < ' ' && !(allows_tab && text->data[i] == '\t'))
            return true;
    return false;
}

/* Rejects what http-parser accepts but servers interpret differently, which could be used to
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
           !(reader->is_chunked && (reader->has_length || !reader->parser.http_minor)) &&
           !has_control(&reader->line, reader->parser.type == HTTP_RESPONSE);
}

static int on_head(http_parser *parser)
{
    struct http_reader *reader = parser->data;
    unsigned status = parser->status_code;
    reader->is_chunked = parser->flags & F_CHUNKED;
    reader->has_length = parser->flags & F_CONTENTLENGTH;
    reader->length = parser->content_length;
    reader->has_no_body = parser->type == HTTP_RESPONSE &&
                          (reader->answers_head || status < 200 || status == 204 || status == 304);
    parser->flags |= reader->has_no_body ? F_SKIPBODY : 0;
    reader->keeps_alive = http_should_keep_alive(parser);
    if (!is_unambiguous(reader))
        return -1;
    reader->stage = READING_BODY;
    http_parser_pause(parser, 1);
    return 0;
}

static int on_body(http_parser *parser, const char *at, size_t size)
{
    buf_add(((struct http_reader *)parser->data)->body, at, size);
    return 0;
}

static int on_end(http_parser *parser)
{
    ((struct http_reader *)parser->data)->stage = READING_DONE;
    http_parser_pause(parser, 1);
    return 0;
}

static const http_parser_settings callbacks = {.on_url = on_line,
                                               .on_status = on_line,
                                               .on_header_field = on_name,
                                               .on_header_value = on_value,
                                               .on_headers_complete = on_head,
                                               .on_body = on_body,
                                               .on_message_complete = on_end};

static const char *describe_problem(enum http_errno problem)
{
    if (problem == HPE_CB_header_field)
        return "too many headers";
    if (problem == HPE_CB_headers_complete)
        return "its head is ambiguous";
    return http_errno_description(problem);
}

int http_reader_feed(struct http_reader *reader, struct buf *in, struct buf *body,
                     struct error *err)
{
    if (!in->size || reader->stage == READING_DONE)
        return 0;
    reader->body = body;
    buf_drop_front(in, http_parser_execute(&reader->parser, &callbacks, in->data, in->size));
    enum http_errno problem = HTTP_PARSER_ERRNO(&reader->parser);
    if (problem == HPE_PAUSED)
        http_parser_pause(&reader->parser, 0);
    else if (problem != HPE_OK)
        return error_set(err, ERR_USAGE, NULL, "this is not valid HTTP/1: %s",
                         describe_problem(problem));
    return 0;
}

bool http_reader_finish(struct http_reader *reader)
{
    if (reader->stage == READING_BODY)
        http_parser_execute(&reader->parser, &callbacks, "", 0);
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
