/* Reads one HTTP/1 message with llhttp: the whole head, then the body as it arrives. The broker
 * always writes what it forwards from this parsed form, so that the client and the server agree on
 * where a message ends. */
#pragma once
#include <llhttp.h>

#include "base/buf.h"
#include "base/error.h"

struct header {
    struct buf name, value;
};

struct http_reader {
    enum { READING_HEAD, READING_BODY, READING_DONE } stage;
    /* Set by the caller: a response to HEAD has no body, whatever its headers say. */
    bool answers_head;
    /* These are valid once the head has been read. */
    struct buf line; /* a request's URL, or a response's reason phrase */
    struct header *headers;
    size_t count;
    bool is_chunked, has_length, has_no_body, keeps_alive;
    uint64_t length;

    /* Private. */
    llhttp_t parser;
    struct buf head, *body;
    const char *parsed, *original; /* the same piece of the head; see feed_head */
    uint64_t chunk_left;           /* in a response; 0 between chunks */
    bool in_name, is_past_size;
};

/* Prepares for a message, also after an earlier one. A zeroed reader may be started or released. */
void http_reader_start(struct http_reader *reader, llhttp_type_t type);
void http_reader_release(struct http_reader *reader);
/* Consumes bytes from `in` up to the end of the current stage, and appends the body's bytes to
 * `body`. A message with no body is done as soon as its head is. Fails with ERR_USAGE if the input
 * is not valid HTTP. */
int http_reader_feed(struct http_reader *reader, struct buf *in, struct buf *body,
                     struct error *err);
/* Call this at the end of the input. Returns false if the message is incomplete. */
bool http_reader_finish(struct http_reader *reader);

bool header_is(const struct header *header, const char *name);
/* Returns true if the header is about one connection or its framing, and so is not forwarded. */
bool header_is_hop_by_hop(const struct header *header);
/* Returns the value of the first header with this name, or NULL. */
const char *http_reader_header(const struct http_reader *reader, const char *name);
/* Writes the headers that frame the body, and the blank line that ends the head. */
void http_reader_write_framing(const struct http_reader *reader, bool closes, struct buf *out);
/* Writes a piece of the body in that framing, and the terminator once the message is complete. */
void http_reader_write_body(const struct http_reader *reader, const char *bytes, size_t size,
                            struct buf *out);
