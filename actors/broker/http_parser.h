/* Reads one HTTP/1 message with http-parser: its head whole, and its body as it comes. What is
 * passed on is always written anew from this, so that both ends agree where a message stops. */
#pragma once
#include <http_parser.h>

#include "base/buf.h"
#include "base/error.h"

struct header {
    struct buf name, value;
};

struct reader {
    enum { READING_HEAD, READING_BODY, READING_DONE } stage;
    bool answers_head; /* a reply to HEAD has no body, whatever it says; set by the caller */
    /* These hold once the head is read. */
    struct buf line; /* a request's URL, or a reply's reason */
    struct header *headers;
    size_t count;
    bool is_chunked, has_length, has_no_body, keeps_alive;
    uint64_t length;

    http_parser parser;
    struct buf *body;
    bool in_name;
};

/* Also for the next message. A zeroed reader may be started or released. */
void reader_start(struct reader *reader, enum http_parser_type type);
void reader_release(struct reader *reader);
/* Takes bytes from `in` up to the end of the stage, and adds those of the body to `body`.
 * ERR_USAGE if it is not sound HTTP. */
int reader_feed(struct reader *reader, struct buf *in, struct buf *body, struct error *err);
/* There are no more bytes. False if that cuts the message short. */
bool reader_finish(struct reader *reader);

bool header_is(const struct header *header, const char *name);
/* Whether it is about this one connection or its framing, and so is not passed on. */
bool header_is_own(const struct header *header);
/* The first one's value, or NULL. */
const char *reader_header(const struct reader *reader, const char *name);
/* Adds the headers that frame the body, and the end of the head. */
void reader_write_framing(const struct reader *reader, bool closes, struct buf *out);
/* Adds a part of the body in that framing; once the message is read, its end too. */
void reader_write_body(const struct reader *reader, const char *bytes, size_t size,
                       struct buf *out);
