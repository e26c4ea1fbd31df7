/* The file tools work on UTF-8 with no byte order mark, and restore a file's own encoding and line
 * endings when they write it. An encoding is recognised only by its byte order mark, never
 * guessed. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

#define UTF8_BOM "\xef\xbb\xbf"

struct encoding {
    const struct byte_order_mark *mark; /* or NULL */
    bool has_only_crs;                  /* its lines end in a lone CR */
    char rest[3];                       /* the bytes of an incomplete last character */
    size_t rest_size;
};

/* Both work in place. encoding_encode exactly undoes encoding_decode. */
struct encoding encoding_decode(struct buf *content);
void encoding_encode(const struct encoding *encoding, struct buf *text);
/* Whether encoding_decode would leave a file that starts with these bytes as it is. */
bool encoding_is_plain(const struct buf *head);
/* Adds text such as "byte order mark and CRLF line endings", or nothing for UTF-8 with LF. */
void encoding_describe(struct buf *out, const struct encoding *encoding, const struct buf *text);

/* Whether the text is neither UTF-8 nor marked with its encoding, as Latin-1 would be. */
bool encoding_is_unknown(const struct encoding *encoding, const struct buf *text);
/* Prepares text that a model wants to put in a file of unknown encoding. Refuses a non-ASCII
 * character that the file does not already contain. Turns \x80 to \xff into bytes, unless the file
 * contains that same escape as text. */
int encoding_fit_unknown(struct buf *text, const struct buf *file, struct error *err);
/* Turns each \xNN in `text` into its byte, if `example` has the same escape. */
void encoding_unescape_like(struct buf *text, const char *example);

/* Converts `content`, which will replace the whole file `old`, to that file's encoding and line
 * endings. Adds to `note` what was kept and what has changed. */
int encoding_keep(struct buf *content, const struct buf *old, struct buf *note, struct error *err);
